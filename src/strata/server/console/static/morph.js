// Brings an element up to date in place, so that focus, scroll and half-typed text all stay.

const FIELDS = "input:not([type=hidden]), textarea, select";

const alike = (one, other) => one.nodeName === other.nodeName && one.id === other.id;

function holdsTyping(node) {
  const fields = node.querySelectorAll?.("form[method=post] :is(input, textarea)") ?? [];
  return [...fields].some((field) => field.value !== field.defaultValue);
}

function copyAttributes(old, fresh) {
  const readers = (name) => name === "open" || name === "aria-busy";
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !readers(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !readers(name)) old.setAttribute(name, value);
  }
}

// What someone else has settled stays on the page for as long as the reader has text in it.
function drop(node) {
  if (!holdsTyping(node)) return node.remove();
  const kept = node.matches("section") ? node.querySelectorAll(".case") : [node];
  for (const one of kept) one.classList.add("overtaken");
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
      match = wanted.id || (wanted.nodeType === Node.ELEMENT_NODE && !match.id) ? match.nextSibling : null;
    }
    if (!match) {
      old.insertBefore(wanted, next);
      continue;
    }
    while (next !== match) {
      const passed = next;
      next = next.nextSibling;
      drop(passed);
    }
    next = match.nextSibling;
    morph(match, wanted);
  }
  while (next) {
    const passed = next;
    next = next.nextSibling;
    drop(passed);
  }
}
