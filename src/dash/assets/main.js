import { press } from "./actions.js";
import { byId } from "./dom.js";
import { keepDraft } from "./drafts.js";
import { onKey } from "./keys.js";
import { signIn } from "./server.js";
import { refresh, search } from "./view.js";

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";

byId("theme", HTMLButtonElement).addEventListener("click", () => {
  const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  root.dataset.theme = root.dataset.theme === opposite ? "" : opposite;
  localStorage.setItem("theme", root.dataset.theme);
});

byId("show-keys", HTMLButtonElement).addEventListener("click", () => byId("keys", HTMLDialogElement).showModal());

byId("main", HTMLElement).addEventListener("submit", (event) => {
  event.preventDefault();
  const button = event.submitter;
  if (button instanceof HTMLButtonElement) void press(button, "confirm" in button.dataset);
});

document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement && target.dataset.search) search(target);
  else if (target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement) keepDraft(target);
});

async function go() {
  // If the server is gone, the refresh says so.
  await signIn().catch(() => {});
  await refresh();
}

document.addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("hashchange", go);
await go();
