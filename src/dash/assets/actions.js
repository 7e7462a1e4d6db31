// Sending a form, and saying what came of it.

import { byId } from "./dom.js";
import { dropDrafts } from "./drafts.js";
import { request } from "./server.js";
import { refresh } from "./view.js";

const TOAST_MS = 6000;

/** @typedef {{message: string, hint?: string | null, task?: number | null}} Outcome */

/**
 * @param {HTMLButtonElement} button
 * @param {boolean} mustConfirm
 */
export async function press(button, mustConfirm) {
  const { form } = button;
  if (!form || form.ariaBusy || !form.reportValidity()) return;
  // Read before asking, so that the yes is to the task as it was then.
  const fields = Object.fromEntries(new FormData(form));
  if (button.name) fields[button.name] = button.value;
  if (mustConfirm && !(await agrees(button))) return;
  form.ariaBusy = button.ariaBusy = "true";
  const { ok, outcome } = await send({ ...fields, task: Number(fields.task), letter: Number(fields.letter) });
  form.ariaBusy = button.ariaBusy = null;
  if (ok) dropDrafts(form);
  tell(outcome, ok);
  if (outcome.task) location.hash = `#/task/${outcome.task}`;
  else await refresh({ afresh: true });
}

/**
 * Escape leaves it unsettled, which is as good as a no.
 * @param {HTMLButtonElement} button
 */
function agrees(button) {
  const [dialog, yes] = [byId("confirm", HTMLDialogElement), byId("confirm-yes", HTMLElement)];
  byId("confirm-question", HTMLElement).textContent = button.dataset.question ?? "";
  yes.textContent = button.textContent;
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onsubmit = (event) => resolve(event.submitter === yes);
  });
}

/**
 * @param {object} action
 * @returns {Promise<{ok: boolean, outcome: Outcome}>}
 */
async function send(action) {
  try {
    const headers = { "content-type": "application/json" };
    const reply = await request("/do", { method: "POST", headers, body: JSON.stringify(action) });
    const isJson = reply.headers.get("content-type") === "application/json";
    return { ok: reply.ok, outcome: isJson ? await reply.json() : { message: await reply.text() } };
  } catch {
    return { ok: false, outcome: { message: "the dashboard did not answer", hint: "`squad-oc task list` shows where things stand" } };
  }
}

/**
 * Good news fades. A failure stays until it is closed, or the next action is done.
 * @param {Outcome} outcome
 * @param {boolean} ok
 */
function tell({ message, hint }, ok) {
  const toast = document.createElement("div");
  toast.className = ok ? "toast" : "toast failed";
  for (const text of hint ? [message, hint] : [message]) {
    const line = toast.appendChild(document.createElement("p"));
    line.textContent = ok ? text : text.replace(/^[a-z](?!\d)/, (first) => first.toUpperCase());
  }
  const close = toast.appendChild(document.createElement("button"));
  Object.assign(close, { className: "icon", textContent: "×", ariaLabel: "Close" });
  close.addEventListener("click", () => toast.remove());
  const toasts = byId("toasts", HTMLElement);
  for (const old of toasts.querySelectorAll(".failed")) old.remove();
  toasts.append(toast);
  if (ok) setTimeout(() => toast.remove(), TOAST_MS);
}
