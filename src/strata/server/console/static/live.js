// Fetches the page again whenever the ledger changes, and holds the reader's place meanwhile.
import { compare, pauseClicks, wouldDisturb } from "./cards.js";
import { morph } from "./morph.js";

const pulse = document.getElementById("pulse");
const main = document.getElementById("main");
// Code can drift, and time pass, with no event to say so.
const IDLE_MS = 30_000;
const SIGNED_OUT = "You were signed out, or your token was revoked.";

const release = Object.assign(document.createElement("button"), { id: "release", className: "primary", hidden: true });
main.before(release);
release.addEventListener("click", () => refresh({ asked: true, letGo: true }));

let stream, timer, request;
let owed = false;
let pause = 150;

function show(state, text) {
  pulse.dataset.state = state;
  if (pulse.textContent !== text) pulse.textContent = text;
}

export async function fetchPage(address, signal) {
  const response = await fetch(address, { headers: { Accept: "text/html" }, signal });
  if (response.status === 401) return { page: new Document(), status: 401, problem: SIGNED_OUT };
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

function replaceMain(page) {
  const marks = landmarks();
  const focused = main.contains(document.activeElement);
  morph(main, page.getElementById("main"));
  const [mark, top] = marks.find(([element]) => element.isConnected) ?? [];
  if (mark) scrollBy(0, mark.getBoundingClientRect().top - top);
  if (focused && document.activeElement === document.body) {
    const rows = [...main.querySelectorAll("[data-row]")];
    (rows.find((row) => row.getBoundingClientRect().top >= 0) ?? main).focus({ preventScroll: true });
  }
}

// A touch leaves the last thing touched as if it were hovered.
const aimedAt = () => matchMedia("(hover: hover)").matches && main.querySelector("button:hover, .button:hover");

async function apply(page, { asked, letGo, signal }) {
  morph(document.getElementById("nav"), page.getElementById("nav"));
  document.title = page.title;
  const isQueue = main.querySelector(".cases") !== null;
  if (!letGo && (isQueue || !asked) && wouldDisturb(page)) {
    release.textContent = await compare(page, signal);
    release.hidden = !release.textContent;
    if (!page.querySelector("[data-again]")) main.querySelector("[data-again]")?.classList.add("over");
  } else if (!asked && aimedAt()) {
    aimedAt().addEventListener("pointerleave", soon, { once: true });
  } else {
    if (letGo) pauseClicks();
    for (const note of main.querySelectorAll(".outcome")) note.remove();
    for (const problem of main.querySelectorAll(".outdated .problem")) problem.textContent = "";
    replaceMain(page);
    if (document.activeElement === release) main.focus({ preventScroll: true });
    release.hidden = true;
  }
}

export function toast({ message, notices = [], location: address }, tone = "") {
  const note = Object.assign(document.createElement("div"), { className: `toast ${tone}` });
  for (const text of [message, ...notices]) {
    note.append(Object.assign(document.createElement("p"), { textContent: text }));
  }
  if (address && address !== location.pathname) {
    note.append(Object.assign(document.createElement("a"), { href: address, textContent: "Open the record" }));
  }
  note.addEventListener("click", () => note.remove());
  document.getElementById("toasts").append(note);
  const fade = () => (note.matches(":hover, :focus-within") ? setTimeout(fade, 1000) : note.remove());
  setTimeout(fade, 7000 + 3000 * notices.length);
}

// `asked` is for the reader's own doing, which does not queue behind a refresh under way.
// `letGo` is the reader's word that the cards may move.
export async function refresh({ asked = false, letGo = false } = {}) {
  if (request && !asked) return void (owed = true);
  clearTimeout(timer);
  timer = undefined;
  request?.abort();
  const own = (request = new AbortController());
  const started = performance.now();
  let isPartial = false;
  owed = false;
  // A search is ranked anew only when the reader asks, so its hits keep their places.
  const steady = asked ? undefined : main.querySelector("[data-steady]")?.dataset.steady;
  try {
    const { page, status, problem } = await fetchPage(steady ?? location.href, own.signal);
    if (status === 401) return signedOut();
    // A page that refuses an input keeps its form, and says why in place of the old answer.
    const isAnswer = status === 200 || page.getElementById("refused") !== null;
    isPartial = page.querySelector("[data-again]") !== null;
    if (isAnswer) await apply(page, { asked, letGo, signal: own.signal });
    else if (asked) toast({ message: problem ?? `The server answered ${status}.` }, "bad");
    if (!isAnswer) show("off", "Out of date");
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
  if (owed || isPartial) soon();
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

function signedOut() {
  hangUp("Signed out");
  const note = Object.assign(document.createElement("p"), { id: "signed-out", className: "callout bad", role: "alert" });
  const link = Object.assign(document.createElement("a"), { href: location.pathname + location.search, textContent: "Sign in again" });
  note.append(`${SIGNED_OUT} This page no longer updates. `, link);
  if (!document.getElementById(note.id)) main.prepend(note);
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
  stream.addEventListener("error", () => {
    show("off", "Reconnecting");
    // A stream that was refused does not say why, and a page does.
    if (stream.readyState === EventSource.CLOSED) setTimeout(soon, 1000);
  });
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
