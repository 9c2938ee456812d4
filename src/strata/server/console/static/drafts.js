// Keeps what was typed in a form, for as long as the tab lives, by the form's address.

const nameOf = (field) => (field.type === "checkbox" ? `${field.name}=${field.value}` : field.name);
const fieldsOf = (form) => [...form.querySelectorAll("input:not([type=hidden]), textarea, select")];
const slot = (address) => `draft ${address}`;

function isEdited(field) {
  if (field.type === "checkbox") return field.checked !== field.defaultChecked;
  return field.value !== field.defaultValue;
}

// Returns whether there was anything to keep.
export function keepDraft(form, address) {
  const fields = fieldsOf(form).filter((field) => field.matches("select") || isEdited(field));
  if (fields.every((field) => field.matches("select"))) return forgetDraft(address);
  const values = fields.map((field) => [nameOf(field), field.type === "checkbox" ? field.checked : field.value]);
  // With its key, since it may have been sent already, and the answer lost.
  sessionStorage.setItem(slot(address), JSON.stringify({ key: form.elements.key.value, values }));
  return true;
}

// Returns whether there was a draft.
export function restoreDraft(form, address) {
  const draft = JSON.parse(sessionStorage.getItem(slot(address)));
  if (!draft) return false;
  form.elements.key.value = draft.key;
  const values = new Map(draft.values);
  for (const field of fieldsOf(form).filter((each) => values.has(nameOf(each)))) {
    field[field.type === "checkbox" ? "checked" : "value"] = values.get(nameOf(field));
    field.closest("details")?.setAttribute("open", "");
  }
  return true;
}

export function forgetDraft(address) {
  sessionStorage.removeItem(slot(address));
}
