// Where the time went, and what became of each rule.

import { trace } from "./data.js";
import { counted, fill, make, pane } from "./elements.js";
import { link, place } from "./place.js";

/** @import { Rule, Timed } from "./data.js" */
/** @import { Child } from "./elements.js" */

const COLUMNS = { name: "Rule or pass", kind: "Kind", calls: "Calls", firings: "Firings", ms: "Time (ms)" };

/** Why a rule did not fire, or did not each time. @param {Timed | Rule} row @returns {Child} */
function outcomeOf(row) {
  if (!("refusals" in row)) return row.kind === "pass" && row.firings === 0 && make("small", "It changed nothing.");
  if (row.calls === 0) {
    return make("small", `Not called: nothing matched, or other rules came first. --why-not ${row.name} says more.`);
  }
  if (row.refusals.length === 0) return false;
  const summary = row.firings > 0 ? counted(row.calls - row.firings, "refusal") : row.refusals[0].split("\n", 1)[0];
  return make("details", make("summary", summary), ...row.refusals.map((text) => make("pre", text)));
}

/** @returns {Child[]} */
export function rulesView() {
  const keys = /** @type {(keyof typeof COLUMNS)[]} */ (Object.keys(COLUMNS));
  const order = keys.find((key) => key === place.sort) ?? "ms";
  const heads = keys.map((sort, at) => {
    const head = make(at < 2 ? "th" : "th.number", link("a", { sort }, COLUMNS[sort]));
    if (sort === order) head.ariaSort = at < 2 ? "ascending" : "descending";
    return head;
  });
  const sorted = [...trace.rules, ...trace.others].sort(({ [order]: a }, { [order]: b }) =>
    typeof a === "number" ? Number(b) - a : a.localeCompare(String(b)),
  );
  const longest = Math.max(...sorted.map((row) => row.ms));
  const rows = sorted.map((row) => {
    const time = make("td.number.time", row.ms.toFixed(3));
    time.style.setProperty("--share", `${(100 * row.ms) / longest}%`);
    const isCalled = row.kind !== "planner" && row.kind !== "trace";
    const counts = [row.calls, row.firings].map((count) => make("td.number", isCalled && count.toLocaleString("en")));
    const name = row.firings > 0 ? link("a", { tab: "step", rule: row.name }, row.name) : row.name;
    const where = "place" in row && make("small.place", `${row.place}`);
    return make("tr", make("td.name", name, where), make("td", row.kind), ...counts, time, make("td", outcomeOf(row)));
  });
  const blanks = [1, 2, 3].map(() => make("td"));
  const total = make("tr.total", make("td", "The whole run"), ...blanks, make("td.number", trace.ms.toFixed(3)));
  const head = make("tr", ...heads, make("th", "Why it did not fire"));
  return [pane("div.scroll", "Rules and passes", [fill(make("table"), [head, total, ...rows])])];
}
