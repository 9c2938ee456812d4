// A card's buttons act at one click, so cards keep their places until the reader lets them go.

const main = document.getElementById("main");
// The state that a card shows: its own, or that which its form names.
const stateOf = (card) => card?.dataset.state ?? card?.querySelector("[name=seen]")?.value;
const cardsOf = (root) => [...root.querySelectorAll("main .case")].filter(stateOf);
const isOutdated = (card) => card.classList.contains("outdated");
const PAUSE_MS = 500;

let pausing;

// After something has moved, the second half of a double click must not land on what came there.
export function pauseClicks() {
  document.body.classList.add("pausing");
  clearTimeout(pausing);
  pausing = setTimeout(() => document.body.classList.remove("pausing"), PAUSE_MS);
}

// Takes a card out of use, and says why over its top. Its size and any text in it stay.
export function outdate(card, why, tone = "warn") {
  card.querySelector(".outcome")?.remove();
  const note = Object.assign(document.createElement("p"), { className: `outcome ${tone}`, textContent: why });
  card.prepend(note);
  card.classList.add("outdated");
  for (const button of card.querySelectorAll("button")) button.disabled = true;
  for (const link of card.querySelectorAll("a.button")) link.inert = true;
}

function twin(card, page) {
  const other = page.getElementById(card.id);
  return stateOf(other) === stateOf(card) ? other : null;
}

// Whether taking in this newer page could move or change a card.
export function wouldDisturb(page) {
  const cards = cardsOf(document);
  const isQueue = main.querySelector(".cases") !== null;
  return cards.length > 0 && (isQueue || cards.some((card) => !twin(card, page)));
}

// Marks the cards that the newer page has overtaken, and describes what letting go would do.
export async function compare(page, signal) {
  const missing = cardsOf(document).filter((card) => !isOutdated(card) && !twin(card, page));
  if (missing.length) {
    const query = new URLSearchParams(missing.map((card) => ["seen", stateOf(card)]));
    const changes = await (await fetch(`/acts/changes?${query}`, { signal })).json();
    for (const [n, card] of missing.entries()) {
      // Drift also moves with the code. Any other card has only been pushed on to the next page.
      const differs = page.getElementById(card.id) || card.querySelector("figure.code, [name=group]");
      const why = changes[n] ?? (differs && "This is no longer as it is shown.");
      if (why && !isOutdated(card)) outdate(card, why);
    }
  }
  const fresh = cardsOf(page).filter((card) => !twin(card, document)).length;
  const settled = cardsOf(document).filter(isOutdated).length;
  if (fresh && settled) return `Show ${fresh} new, and clear ${settled}`;
  if (fresh) return `Show ${fresh} new`;
  return settled ? `Clear ${settled} settled` : "";
}
