// Makes elements. Text from a trace only ever becomes text nodes.

/** @typedef {Node | string | false | null | undefined} Child */

const MAX_INDENT = 24;

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} selector A tag and its classes, with dots. @param {...Child} children */
export function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  return fill(element, children);
}

/** @param {HTMLElement} element @param {Child[]} children May be too many to pass as arguments. */
export function fill(element, children) {
  element.replaceChildren();
  for (const child of children) if (child) element.append(child);
  return element;
}

/** A pane that the keyboard can scroll. @param {string} selector @param {string} name @param {Child[]} children */
export function pane(selector, name, children) {
  return Object.assign(fill(make(selector), children), { tabIndex: 0, role: "group", ariaLabel: name });
}

/** A line of a plan. @param {string} selector @param {number} depth @param {Child[]} children */
export function indented(selector, depth, children) {
  const element = fill(make(selector), [depth > MAX_INDENT && make("small", `${depth} `), ...children]);
  element.style.setProperty("--depth", `${Math.min(depth, MAX_INDENT)}`);
  return element;
}

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string | null | undefined} cost */
export const grouped = (cost) => cost?.replace(/\B(?=(\d{3})+\.)/g, ",") ?? "";
