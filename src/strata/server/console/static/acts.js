// Opens confirmations over the page, and sends acts without leaving it.
import { outdate, pauseClicks } from "./cards.js";
import { forgetDraft, keepDraft, restoreDraft } from "./drafts.js";
import { fetchPage, refresh, toast } from "./live.js";

const sheet = document.getElementById("sheet");
const UNREACHABLE = "The server did not answer. Check that it is running, and try again: nothing is done twice.";

const addressOf = (form) => form.dataset.address ?? location.href;

// Throws an error whose message is for the reader.
async function fetchForm(address) {
  const { page, status, problem } = await fetchPage(address).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (status === 401) location.assign(address);
  const form = page.getElementById("act");
  if (!form) throw new Error(problem ?? `The server answered ${status}.`);
  form.dataset.address = address;
  return form;
}

function complain(form, message) {
  const problem = form.querySelector(".problem");
  problem.textContent = message;
  problem.scrollIntoView({ block: "nearest" });
  return problem;
}

async function open(address) {
  try {
    const form = await fetchForm(address);
    sheet.replaceChildren(form);
    if (restoreDraft(form, address) && form.querySelector("#stakes")) await tryAgain(form);
    pauseClicks();
    sheet.showModal();
  } catch (error) {
    toast({ message: error.message }, "bad");
  }
}

// Brings the dry run into line with the boxes that are ticked. The state that was seen stays.
async function tryAgain(form) {
  const ticked = () => new FormData(form).getAll("drop").join("\n") + Boolean(form.elements.restamp?.checked);
  const asked = ticked();
  const address = new URL(addressOf(form));
  address.searchParams.set("drop", new FormData(form).getAll("drop").join("\n"));
  address.searchParams.set("restamp", form.elements.restamp?.checked ? "1" : "");
  const stakes = form.querySelector("#stakes");
  const answer = await fetchForm(address).then(
    (fresh) => [...fresh.querySelector("#stakes").children],
    (error) => [Object.assign(document.createElement("p"), { className: "refused", textContent: error.message })],
  );
  if (ticked() === asked) stakes.replaceChildren(...answer);
}

// Shows a confirmation as it now is, with what was typed in it.
async function lookAgain(form) {
  try {
    const fresh = await fetchForm(addressOf(form));
    keepDraft(form, addressOf(form));
    form.replaceWith(fresh);
    if (restoreDraft(fresh, addressOf(fresh))) await tryAgain(fresh);
    pauseClicks();
    fresh.querySelector("textarea, button").focus();
  } catch (error) {
    complain(form, error.message);
  }
}

function refused(form, { code, message }) {
  if (code !== "changed") return complain(form, message);
  const card = form.closest(".case");
  if (card) {
    outdate(card, message);
  } else {
    const again = Object.assign(document.createElement("button"), { type: "button", textContent: "Look again" });
    again.addEventListener("click", () => lookAgain(form));
    complain(form, message).append(again);
    form.querySelector("footer button").disabled = true;
    pauseClicks();
  }
  if (!form.matches("main > .sheet")) refresh({ asked: true });
}

async function send(form, address) {
  form.querySelector(".problem").textContent = "";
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
  if (answer.error) return refused(form, answer.error);
  const card = form.closest(".case");
  if (card) outdate(card, answer.message, "good");
  else forgetDraft(addressOf(form));
  const alone = form.matches("main > .sheet");
  if (alone || ("follow" in form.dataset && location.pathname.startsWith("/records/"))) {
    sessionStorage.setItem("done", JSON.stringify(answer));
    return location.assign(answer.location);
  }
  if (!card?.closest(".cases")) pauseClicks();
  sheet.close();
  toast(answer);
  refresh({ asked: true });
}

document.addEventListener("click", (event) => {
  if (event.target.closest(".toast")) pauseClicks(); // it may have covered a button
  const link = event.target.closest("[data-sheet], dialog [data-close]");
  if (!link || event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  pauseClicks();
  if (!("close" in link.dataset)) return open(link.href);
  forgetDraft(addressOf(link.closest("form")));
  sheet.close();
});

// Escape closes the sheet, but only Cancel throws away what was typed.
sheet.addEventListener("cancel", () => {
  const form = sheet.querySelector("form");
  if (keepDraft(form, addressOf(form))) toast({ message: "Your text is kept. Open the form again to go on." });
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[name=drop], [name=restamp]")) tryAgain(target.form);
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
if (done) {
  pauseClicks();
  toast(done);
}
