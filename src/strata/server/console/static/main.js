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

let shown = location.pathname + location.search;
let typing;
let typedIn; // the field whose text the newest entry of the history follows

function filter(form, field) {
  clearTimeout(typing);
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value.trim()));
  const address = `${form.getAttribute("action")}${query.size ? "?" : ""}${query}`;
  // Back undoes a choice, or all that was typed in a field, rather than each letter.
  if (field && field === typedIn) history.replaceState(null, "", address);
  else if (address !== location.pathname + location.search) history.pushState(null, "", address);
  typedIn = field?.matches("input") ? field : undefined;
  shown = address;
  refresh({ asked: true });
}

addEventListener("popstate", () => {
  if (location.pathname + location.search !== shown) location.reload(); // not for a mere #fragment
});

document.addEventListener("input", ({ target }) => {
  if (!target.form?.matches("[data-filter]")) return;
  clearTimeout(typing);
  typing = setTimeout(filter, target.matches("select") ? 0 : 250, target.form, target);
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-filter]")) return;
  event.preventDefault();
  filter(event.target);
});

// On a narrow screen, start each sideways scroller at what matters.
for (const box of document.querySelectorAll("[data-centre], .tabs")) {
  const focus = box.querySelector(".own, [aria-current]") ?? box.querySelector(".node");
  if (!focus) continue;
  const [outer, inner] = [box, focus].map((element) => element.getBoundingClientRect());
  box.scrollLeft = inner.left - outer.left - (outer.width - inner.width) / 2;
}

listen();
