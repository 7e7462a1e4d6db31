// The keyboard. A page gives an element its key with `data-key`; j and k walk the `data-item`s.

import { press } from "./actions.js";

const TEXT_FIELDS = "textarea, select, input:not([type=radio])";

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const { key, target } = event;
  if (!(target instanceof HTMLElement) || event.isComposing || document.querySelector("dialog[open]")) return;
  const isChord = event.ctrlKey || event.metaKey;
  const form = target.closest("form");
  if (key === "Enter" && form && (isChord || target.matches("input"))) {
    // Never the browser's choice of the form's first button, which could be Merge.
    event.preventDefault();
    const button = form.querySelector("button[data-default], button[value=run]");
    if (button instanceof HTMLButtonElement) void press(button, false);
  } else if (key === "Escape") {
    const around = target.closest("[data-item], main");
    if (around instanceof HTMLElement) around.focus({ preventScroll: true });
  } else if (!target.matches(TEXT_FIELDS) && isPlain(event) && obey(key, target)) {
    event.preventDefault();
  }
}

/**
 * Some layouts need AltGr for a bracket.
 * @param {KeyboardEvent} event
 */
function isPlain(event) {
  return event.getModifierState("AltGraph") || !(event.ctrlKey || event.metaKey || event.altKey);
}

/**
 * Whether the key meant anything.
 * @param {string} key
 * @param {HTMLElement} target
 */
function obey(key, target) {
  const item = target.closest("[data-item]");
  if (key === "j" || key === "k") return step(item, key === "j" ? 1 : -1);
  if (key === "Enter" && target !== item) return false;
  const selector = `[data-key="${CSS.escape(key)}"]`;
  const forAll = [...document.querySelectorAll(selector)].find((found) => !found.closest("[data-item]"));
  const chosen = item?.querySelector(selector) ?? forAll;
  if (!(chosen instanceof HTMLElement)) return false;
  if (chosen instanceof HTMLButtonElement && chosen.form) void press(chosen, true);
  else if (chosen.matches("input, textarea")) chosen.focus();
  else chosen.click();
  return true;
}

/**
 * @param {Element | null} from
 * @param {1 | -1} by
 */
function step(from, by) {
  const items = [...document.querySelectorAll("[data-item]")];
  const next = items[from ? items.indexOf(from) + by : 0];
  if (!(next instanceof HTMLElement)) return false;
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: "nearest" });
  return true;
}
