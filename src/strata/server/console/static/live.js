// Fetches the page again whenever the ledger changes, and holds the reader's place meanwhile.
import { morph } from "./morph.js";

const pulse = document.getElementById("pulse");
const main = document.getElementById("main");
// Code can drift, and time pass, with no event to say so.
const IDLE_MS = 30_000;

let stream, timer, request;
let owed = false;
let pause = 150;

function show(state, text) {
  pulse.dataset.state = state;
  if (pulse.textContent !== text) pulse.textContent = text;
}

export async function fetchPage(address, signal) {
  const response = await fetch(address, { headers: { Accept: "text/html" }, signal });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { page, status: response.status, problem: page.querySelector("main [role=alert]")?.textContent };
}

// What the reader is at: the focused element if it is in sight, or else the first rows that are.
function landmarks() {
  if (scrollY === 0 && !main.contains(document.activeElement)) return [];
  const candidates = [...main.querySelectorAll(":focus, li[id], tr[id], article[id], h2")];
  return candidates
    .map((element) => [element, element.getBoundingClientRect().top])
    .filter(([, top]) => top >= 0 && top < innerHeight)
    .sort(([one], [other]) => other.matches(":focus") - one.matches(":focus"));
}

function apply(page) {
  const marks = landmarks();
  const focused = main.contains(document.activeElement);
  for (const part of document.querySelectorAll("[data-live]")) {
    morph(part, page.getElementById(part.id));
  }
  document.title = page.title;
  const [mark, top] = marks.find(([element]) => element.isConnected) ?? [];
  if (mark) scrollBy(0, mark.getBoundingClientRect().top - top);
  if (focused && document.activeElement === document.body) {
    const rows = [...main.querySelectorAll("[data-row]")];
    (rows.find((row) => row.getBoundingClientRect().top >= 0) ?? main).focus({ preventScroll: true });
  }
}

export function toast(message, notes = [], tone = "") {
  const note = Object.assign(document.createElement("div"), { className: `toast ${tone}` });
  for (const text of [message, ...notes]) {
    note.append(Object.assign(document.createElement("p"), { textContent: text }));
  }
  note.addEventListener("click", () => note.remove());
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), 4000 + 4000 * notes.length + (tone ? 4000 : 0));
}

// `asked` is for the reader's own doing, which does not queue behind a refresh under way.
export async function refresh({ asked = false } = {}) {
  if (request && !asked) return void (owed = true);
  clearTimeout(timer);
  timer = undefined;
  request?.abort();
  const own = (request = new AbortController());
  const started = performance.now();
  owed = false;
  try {
    const { page, status, problem } = await fetchPage(location.href, own.signal);
    if (status === 401) return hangUp("Signed out");
    if (status === 200) apply(page);
    else if (asked) toast(problem ?? `The server answered ${status}.`, [], "bad");
    if (status !== 200) show("off", "Out of date");
    else if (stream?.readyState === EventSource.OPEN) show("on", "Live");
  } catch (error) {
    if (error.name === "AbortError") return;
    if (error.name !== "TypeError") throw error;
    show("off", "Offline");
  } finally {
    if (request === own) request = undefined;
  }
  // A busy ledger or a slow page must not keep the server rendering all the time.
  pause = Math.max(500, 3 * (performance.now() - started));
  if (owed || main.querySelector("[data-again]")) soon();
  else if (stream && stream.readyState !== EventSource.OPEN) connect();
}

function soon() {
  timer ??= setTimeout(() => {
    timer = undefined;
    refresh();
  }, pause);
}

function hangUp(why) {
  stream?.close();
  stream = undefined;
  show("off", why);
}

function connect() {
  if (stream && stream.readyState !== EventSource.CLOSED) return;
  stream = new EventSource("/api/v1/events");
  for (const name of ["message", "changed", "reset"]) stream.addEventListener(name, soon);
  // Whatever happened between the page and the stream is in neither.
  stream.addEventListener("open", () => {
    show("on", "Live");
    soon();
  });
  stream.addEventListener("error", () => show("off", "Reconnecting"));
}

export function listen() {
  if (main.querySelector(".sheet, .empty.tall")) return; // a confirmation or a refusal stays as it was
  // A browser has six connections to a host, so a tab that nobody sees gives its own up.
  const follow = () => (document.hidden ? hangUp("Paused") : connect());
  document.addEventListener("visibilitychange", follow);
  addEventListener("pagehide", () => hangUp("Paused"));
  addEventListener("pageshow", follow);
  setInterval(() => stream && soon(), IDLE_MS);
  follow();
}
