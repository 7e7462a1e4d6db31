// Finding elements, and changing the page without disturbing whoever is using it.

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} kind
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no ${id}`);
  return found;
}

/** @typedef {{createHTML(text: string): string}} Policy */
const { trustedTypes } = /** @type {{trustedTypes?: {createPolicy(name: string, rules: Policy): Policy}}} */ (globalThis);
/** The only way from text to markup that the content security policy leaves open. */
const policy = trustedTypes?.createPolicy("view", { createHTML: (text) => text });

/**
 * Brings each element that the server's page names by id up to date.
 * @param {string} html
 */
export function patch(html) {
  const fresh = new DOMParser().parseFromString(policy?.createHTML(html) ?? html, "text/html");
  const focused = document.activeElement;
  for (const part of fresh.body.children) update(byId(part.id, HTMLElement), part);
  // An element that was moved, or made anew in another column, has lost the focus.
  if (focused && document.activeElement === document.body) {
    const same = focused.isConnected ? focused : document.getElementById(focused.id);
    if (same instanceof HTMLElement) same.focus({ preventScroll: true });
  }
}

/** These attributes say what the user has done, which the server cannot know. */
const USERS_OWN = new Set(["open", "aria-busy"]);

/**
 * Nodes are kept wherever they can be, and with them typed text, focus, selection and scrolling.
 * @param {Node} node
 * @param {Node} fresh
 */
function update(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (!(node instanceof Element && fresh instanceof Element)) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (USERS_OWN.has(name) || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  updateChildren(node, [...fresh.childNodes]);
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function updateChildren(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, keyOf);
  const pairs = wanted.map((fresh) => ({ fresh, node: spare.get(keyOf(fresh))?.shift() }));
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = parent.firstChild;
  for (const { fresh, node } of pairs) {
    if (node) update(node, fresh);
    if (node && node === next) next = node.nextSibling;
    // Moving a field would end a word that is being composed in it, so others move around it.
    else if (node?.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node ?? document.importNode(fresh, true), next);
  }
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? `${node.nodeName}#${node.id}` : node.nodeName;
}
