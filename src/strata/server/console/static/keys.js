// Keyboard shortcuts. The list that `?` shows is in the page's frame.

const help = document.getElementById("keys");
let going = false;

function step(by) {
  const rows = [...document.querySelectorAll("main [data-row]")].filter((row) => row.getClientRects().length);
  const from = document.activeElement;
  const side = by > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const onward = rows.filter((row) => from.compareDocumentPosition(row) & side);
  const inSight = (row) => row.getBoundingClientRect().top >= 0;
  const started = from.closest("main") && from.id !== "main";
  (started ? onward.at(by > 0 ? 0 : -1) : rows.find(inSight))?.focus();
}

const KEYS = {
  "/": () => (document.getElementById("q") ?? document.getElementById("find")).select(),
  "?": () => help.showModal(),
  j: () => step(1),
  k: () => step(-1),
  n: () => document.querySelector("#release:not([hidden])")?.click(),
  g: () => (going = true),
};

document.addEventListener("keydown", (event) => {
  if (event.metaKey || event.ctrlKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") {
      event.preventDefault(); // which in a search field would clear it
      event.target.blur();
    }
    return;
  }
  const view = going && [...document.querySelectorAll("#nav a")].find((a) => a.dataset.key === event.key);
  going = false;
  if (!view && !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  if (view) view.click();
  else KEYS[event.key]();
});

document.getElementById("show-keys").addEventListener("click", () => help.showModal());
