// Brings an element up to date in place, so that focus, scroll and half-typed text all stay.

const FIELDS = "input:not([type=hidden]), textarea, select";

// Not `.id`, which in a form is its field of that name.
const idOf = (node) => node.getAttribute?.("id") ?? null;
const alike = (one, other) => one.nodeName === other.nodeName && idOf(one) === idOf(other);

function copyAttributes(old, fresh) {
  const readers = (name) => name === "open" || name === "aria-busy";
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !readers(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !readers(name)) old.setAttribute(name, value);
  }
}

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-own]") || old.isEqualNode(fresh)) return;
  if (old.matches(FIELDS) && old === document.activeElement) return;
  copyAttributes(old, fresh);

  let next = old.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    // Moving a node would take its focus, so the old ones are only ever passed over.
    let match = next;
    while (match && !alike(match, wanted)) {
      match = idOf(wanted) || (wanted.nodeType === Node.ELEMENT_NODE && !idOf(match)) ? match.nextSibling : null;
    }
    if (!match) {
      old.insertBefore(wanted, next);
      continue;
    }
    while (next !== match) {
      const passed = next;
      next = next.nextSibling;
      passed.remove();
    }
    next = match.nextSibling;
    morph(match, wanted);
  }
  while (next) {
    const passed = next;
    next = next.nextSibling;
    passed.remove();
  }
}
