// Showing the page that the address names, and keeping it current.

import { byId, patch } from "./dom.js";
import { restoreDrafts } from "./drafts.js";
import { request } from "./server.js";

const main = byId("main", HTMLElement);
/** What is on show, and the server's stamp for it. */
let shown = { address: "", stamp: "" };
/** Only the newest request's answer counts. */
let newest = 0;
let timer = 0;

/** @param {{afresh?: boolean}} [how] */
export async function refresh({ afresh = false } = {}) {
  clearTimeout(timer);
  const turn = ++newest;
  const address = location.hash.startsWith("#/") && location.hash !== "#/" ? location.hash.slice(1) : "/needs";
  const stamp = afresh || address !== shown.address ? "" : shown.stamp;
  const page = await load(address, stamp);
  if (turn !== newest) return;
  byId("offline", HTMLElement).hidden = page !== undefined;
  if (page && page.status !== 304) show(address, page);
  // Behind other tabs only the count in the title is seen.
  const seconds = Math.max(Number(main.dataset.pace ?? 1), document.hidden ? 15 : 0);
  timer = setTimeout(refresh, 1000 * seconds);
}

/**
 * Gives nothing if the server is gone.
 * @param {string} address
 * @param {string} stamp
 */
async function load(address, stamp) {
  try {
    const reply = await request(`/view${address}`, { headers: stamp ? { "if-none-match": stamp } : {} });
    const isHtml = reply.headers.get("content-type")?.startsWith("text/html");
    return { status: reply.status, stamp: reply.headers.get("etag") ?? "", isHtml, text: await reply.text() };
  } catch {
    return undefined;
  }
}

/**
 * @param {string} address
 * @param {NonNullable<Awaited<ReturnType<typeof load>>>} page
 */
function show(address, page) {
  const isLocked = page.status === 401;
  main.hidden = isLocked;
  byId("locked", HTMLElement).hidden = !isLocked;
  if (isLocked) return;
  const [before, now] = [placeOf(shown.address), placeOf(address)];
  const isElsewhere = before.subject !== now.subject;
  shown = { address, stamp: page.stamp };
  if (isElsewhere) main.replaceChildren();
  if (page.isHtml) patch(page.text);
  else main.textContent = page.text;
  restoreDrafts();
  label(address);
  const field = main.querySelector("[data-search]");
  if (field instanceof HTMLInputElement && field !== document.activeElement) field.value = now.words;
  if (isElsewhere || (before.page !== now.page && field !== document.activeElement)) arrive();
}

/**
 * Another tab of a task, or another choice on a page, has the same subject and keeps the user's place.
 * @param {string} address
 */
function placeOf(address) {
  const query = new URLSearchParams(address.split("?")[1]);
  return { subject: /^\/\w+(\/\d+)?/.exec(address)?.[0], page: query.get("page"), words: query.get("q") ?? "" };
}

function arrive() {
  scrollTo(0, 0);
  const first = main.querySelector("[data-first]");
  (first instanceof HTMLElement ? first : main).focus({ preventScroll: true });
}

/** @param {string} address */
function label(address) {
  for (const link of document.querySelectorAll(".bar nav a")) {
    link.ariaCurrent = `#${address}`.startsWith(link.getAttribute("href") ?? "") ? "page" : "false";
  }
  const count = byId("for-you", HTMLElement).textContent;
  const names = [main.querySelector("h1")?.textContent, byId("project", HTMLElement).textContent];
  document.title = (count ? `(${count}) ` : "") + names.filter(Boolean).join(" · ");
}

/**
 * Searches as the user types, without filling the browser's history.
 * @param {HTMLInputElement} field
 */
export function search(field) {
  const query = field.value.trim() ? `?${new URLSearchParams({ q: field.value })}` : "";
  history.replaceState(null, "", `#${field.dataset.search}${query}`);
  newest++;
  clearTimeout(timer);
  timer = setTimeout(refresh, 120);
}
