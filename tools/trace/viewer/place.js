// Where the reader is. All of it lives in the URL's fragment, so reload, Back and a shared link keep it.

import { trace } from "./data.js";
import { make } from "./elements.js";

/** @import { Child } from "./elements.js" */

export const TABS = /** @type {const} */ (["step", "memo", "plan", "rules", "why"]);

/** Browsers refuse a page that changes its URL too often. */
const URL_CHANGES = { count: 60, ms: 10_000 };

const START = {
  /** @type {(typeof TABS)[number]} */
  tab: trace.why?.orders.length ? "why" : "step",
  /** The application, from 1. */
  step: 1,
  /** @type {number | null} Until it is set, the set of the application. */
  set: null,
  /** The filter; empty for every rule. */
  rule: "",
  /** @type {number | null} Until it is set, the memo shrinks a little to fit the width. */
  zoom: null,
  sort: "ms",
  /** A join order of the reader's. */
  order: "",
};

/** @typedef {typeof START} Place */

export const place = { ...START };

/** @type {number[]} */
let recentChanges = [];
/** @type {number | undefined} */
let lateChange;

/** @param {Place} to */
function fragmentOf(to) {
  const entries = Object.entries(to).filter(([key, value]) => value !== START[/** @type {keyof Place} */ (key)]);
  return `#${new URLSearchParams(entries.map(([key, value]) => [key, `${value}`]))}`;
}

/** What a fragment says, less anything that this trace does not have. @param {string} fragment @returns {Place} */
function placeOf(fragment) {
  const given = new URLSearchParams(fragment.slice(1));
  /** @param {string} key @param {number} least @param {number} most */
  const number = (key, least, most) => {
    const value = Number(given.get(key) || Number.NaN);
    return value >= least && value <= most ? value : null;
  };
  return {
    tab: TABS.find((tab) => tab === given.get("tab")) ?? START.tab,
    step: Math.floor(number("step", 1, trace.steps.length) ?? START.step),
    set: number("set", 0, Infinity),
    rule: given.get("rule") ?? START.rule,
    zoom: number("zoom", 0.001, 100),
    sort: given.get("sort") ?? START.sort,
    order: given.get("order") ?? START.order,
  };
}

/** @param {Partial<Place>} changes @param {"push" | "replace"} how Whether Back is to return here. */
export function go(changes, how = "push") {
  const old = fragmentOf(place);
  Object.assign(place, changes);
  const now = performance.now();
  recentChanges = recentChanges.filter((time) => now - time < URL_CHANGES.ms);
  window.clearTimeout(lateChange);
  const write = () => history[`${how}State`](null, "", fragmentOf(place));
  if (recentChanges.length >= URL_CHANGES.count) lateChange = window.setTimeout(write, 250);
  else if (fragmentOf(place) !== old) {
    recentChanges.push(now);
    write();
  }
  document.dispatchEvent(new Event("moved"));
}

/** @param {string} selector @param {Partial<Place>} changes @param {...Child} children */
export function link(selector, changes, ...children) {
  const element = Object.assign(make(selector, ...children), { href: fragmentOf({ ...place, ...changes }) });
  element.dataset.target = JSON.stringify(changes);
  return element;
}

/** Calls `draw` now, and whenever the place changes. @param {() => void} draw */
export function follow(draw) {
  const arrive = () => {
    window.clearTimeout(lateChange);
    Object.assign(place, placeOf(location.hash));
    draw();
  };
  document.addEventListener("moved", draw);
  window.addEventListener("popstate", arrive);
  arrive();
}
