// What the user has typed and not sent survives a look at another page, and a reload.

const FIELDS = "textarea[id], input[id][name]";

/** @param {ParentNode} within */
function fieldsIn(within) {
  return /** @type {NodeListOf<HTMLInputElement | HTMLTextAreaElement>} */ (within.querySelectorAll(FIELDS));
}

/** @param {HTMLInputElement | HTMLTextAreaElement} field */
export function keepDraft(field) {
  if (field.matches(FIELDS)) sessionStorage.setItem(field.id, field.value);
}

export function restoreDrafts() {
  for (const field of fieldsIn(document)) {
    const draft = sessionStorage.getItem(field.id);
    if (draft && !field.value) field.value = draft;
  }
}

/** @param {HTMLFormElement} form */
export function dropDrafts(form) {
  for (const field of fieldsIn(form)) sessionStorage.removeItem(field.id);
  form.reset();
}
