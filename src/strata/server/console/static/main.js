// Every page works as plain HTML. These modules keep it current and spare the reader reloads.
import "./acts.js";
import "./keys.js";
import { listen, refresh } from "./live.js";

const root = document.documentElement;

document.getElementById("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const now = root.dataset.theme === "auto" ? system : root.dataset.theme;
  const next = now === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "auto" : next;
  // A cookie, so that the server sends the next page in the right colours.
  document.cookie = `strata-theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
});

let typing;

function filter(form) {
  clearTimeout(typing);
  if (!form.checkValidity()) return;
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value.trim()));
  history.replaceState(null, "", `${form.getAttribute("action")}${query.size ? "?" : ""}${query}`);
  refresh({ asked: true });
}

document.addEventListener("input", ({ target }) => {
  if (!target.form?.matches("[data-filter]")) return;
  clearTimeout(typing);
  typing = setTimeout(filter, target.matches("select") ? 0 : 250, target.form);
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-filter]")) return;
  event.preventDefault();
  filter(event.target);
});

// On a narrow screen, start each sideways scroller at what matters.
for (const box of document.querySelectorAll("[data-centre], .tabs")) {
  const focus = box.querySelector(".own, [aria-current], .node");
  if (!focus) continue;
  const [outer, inner] = [box, focus].map((element) => element.getBoundingClientRect());
  box.scrollLeft = inner.left - outer.left - (outer.width - inner.width) / 2;
}

listen();
