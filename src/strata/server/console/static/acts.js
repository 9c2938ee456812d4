// Opens confirmations over the page, and sends acts without leaving it.
import { fetchPage, refresh, toast } from "./live.js";

const sheet = document.getElementById("sheet");
const UNREACHABLE = "The server did not answer. Check that it is running, and try again.";

async function open(address) {
  try {
    const { page, status, problem } = await fetchPage(address);
    const form = page.getElementById("act");
    if (status === 401) return location.assign(address);
    if (!form) return toast(problem ?? `The server answered ${status}.`, [], "bad");
    sheet.replaceChildren(form);
    sheet.showModal();
  } catch {
    toast(UNREACHABLE, [], "bad");
  }
}

async function send(form, address) {
  const problem = form.querySelector(".problem");
  problem.textContent = "";
  form.ariaBusy = "true";
  let answer;
  try {
    const body = new URLSearchParams(new FormData(form));
    const headers = { Accept: "application/json" };
    answer = await (await fetch(address, { method: "POST", body, headers })).json();
  } catch {
    answer = { error: { message: UNREACHABLE } };
  }
  form.ariaBusy = null;
  if (answer.error) {
    problem.textContent = answer.error.message;
    return problem.scrollIntoView({ block: "nearest" });
  }
  const alone = form.matches("main > .sheet");
  if (alone || ("follow" in form.dataset && location.pathname.startsWith("/records/"))) {
    sessionStorage.setItem("done", JSON.stringify(answer));
    return location.assign(answer.location);
  }
  form.reset();
  sheet.close();
  toast(answer.message, answer.notices);
  refresh({ asked: true });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-sheet], dialog [data-close]");
  if (!link || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  if ("close" in link.dataset) sheet.close();
  else open(link.href);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  const address = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  if (!address?.startsWith("/acts/")) return;
  event.preventDefault();
  if (!form.ariaBusy) send(form, address);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.metaKey || event.ctrlKey)) {
    event.target.closest("form.sheet")?.requestSubmit();
  }
});

const done = JSON.parse(sessionStorage.getItem("done"));
sessionStorage.removeItem("done");
if (done) toast(done.message, done.notices);
