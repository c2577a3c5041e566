// Why this plan: its estimates, its join orders, and the choices of the search.

import { trace } from "./data.js";
import { fill, indented, make, pane } from "./elements.js";
import { go, place } from "./place.js";

/** @import { Alternative, Choice, Estimate, JoinOrder } from "./data.js" */
/** @import { Child } from "./elements.js" */
/** @typedef {{set: number, cost: number, steps: Child[][]}} Tally */

/** @param {number} value */
const amount = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 2 : 0 });

/** @param {string} name @param {string[]} heads @param {HTMLElement[]} rows */
function tableOf(name, heads, rows) {
  const cells = heads.map((text, at) => make(at > 0 && text !== "Estimate from" ? "th.number" : "th", text));
  return pane("div.wide", name, [fill(make("table"), [make("tr", ...cells), ...rows])]);
}

/** @param {string} name @param {Estimate[]} lines */
function estimatesOf(name, lines) {
  const hasRun = lines.some((line) => line.actual !== null);
  const rows = lines.map(({ depth, label, rows, actual, cost, source, alarm }) => {
    const [operator] = label.split(" ", 1);
    const text = [make("b", operator), label.slice(operator.length), alarm && make("strong.alarm", alarm)];
    const numbers = [rows, ...(hasRun ? [actual] : []), cost].map((number) => make("td.number", number));
    return make(alarm ? "tr.bad" : "tr", indented("td.node", depth, text), ...numbers, make("td.faint", source));
  });
  return tableOf(name, ["Operator", "Rows", ...(hasRun ? ["True rows"] : []), "Cost", "Estimate from"], rows);
}

/** @param {string} selector @param {Alternative} alternative */
function loserOf(selector, { title, cost, margin, reason, lines }) {
  const summary = make("summary", make("code", title), ` costs ${cost}, `, make("b", margin), make("p", reason));
  return make(selector, summary, estimatesOf(title, lines));
}

/** Adds up the joins of an order such as `a, b, (c, d)`. @param {JoinOrder} region @param {string} text */
function tally({ names, pairs }, text) {
  const words = text.match(/[()]|[^\s,()]+/g) ?? [];
  const syntax = new Error("Write names with commas and matching parentheses, as in a, b, (c, d).");
  /** @param {number} set */
  const spell = (set) => names.filter((_, at) => (set >> at) & 1).join("+");
  /** @param {Tally | null} a @param {Tally} b @returns {Tally} */
  const join = (a, b) => {
    if (!a) return b;
    if (a.set & b.set) throw new Error(`${spell(a.set & b.set)} must be named exactly once.`);
    const pair = pairs?.find(([x, y]) => x === Math.min(a.set, b.set) && y === Math.max(a.set, b.set));
    const both = `${spell(a.set)} with ${spell(b.set)}`;
    if (!pair) throw new Error(`No condition allows joining ${both} here. --join-order also prices cross products.`);
    const [, , method, rows, cost] = pair;
    const step = [`${method} of ${both}`, amount(rows), amount(cost)];
    return { set: a.set | b.set, cost: a.cost + b.cost + cost, steps: [...a.steps, ...b.steps, step] };
  };
  /** @type {(Tally | null)[]} One for each open parenthesis, and one more. */
  const open = [null];
  for (const word of words) {
    const at = names.findIndex((name) => name.toLowerCase() === word.toLowerCase());
    if (word === "(") open.push(null);
    else if (word !== ")" && at < 0) throw new Error(`${word} is none of ${names.join(", ")}.`);
    else {
      const next = word === ")" ? open.pop() : { set: 1 << at, cost: 0, steps: [] };
      if (!next || open.length === 0) throw syntax;
      open.push(join(open.pop() ?? null, next));
    }
  }
  const [whole] = open;
  if (!whole || open.length > 1) throw syntax;
  const missing = 2 ** names.length - 1 - whole.set;
  if (missing) throw new Error(`${spell(missing)} must be named exactly once.`);
  return whole;
}

/** @param {JoinOrder} region @param {string} text @returns {Child[]} */
function answerTo(region, text) {
  if (!region.pairs) {
    const option = make("code", `--join-order '${text.replaceAll("'", "'\\''")}'`);
    return [make("p", "These tables have too many orders to price on a page. Explain the query with ", option, ".")];
  }
  try {
    const [own, chosen] = [tally(region, text), tally(region, region.chosen.title)];
    const rows = own.steps.map(([join, ...numbers]) =>
      make("tr", make("td", join), ...numbers.map((number) => make("td.number", number))),
    );
    const ratio = (own.cost / chosen.cost).toFixed(2);
    return [
      make("p.verdict", `Yours costs ${amount(own.cost)}, against ${amount(chosen.cost)}: ${ratio} times as much.`),
      tableOf("Your order", ["Join", "Rows", "Own cost"], rows),
      make(
        "small",
        "Both are priced join by join, for all rows in any order. --join-order also weighs sorts and limits.",
      ),
    ];
  } catch (error) {
    return [make("p.problem", /** @type {Error} */ (error).message)];
  }
}

/** @param {JoinOrder} region @param {number} number */
function askOf(region, number) {
  const [, asked, text] = place.order.match(/^(\d+):(.*)$/s) ?? [];
  const value = Number(asked) === number ? text : region.chosen.title;
  const input = Object.assign(document.createElement("input"), { id: `order-${number}`, value, spellcheck: false });
  const price = Object.assign(make("button", "Price it"), { id: `price-${number}` });
  const form = make("form", make("label", "Your own order", input), price);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    go({ order: `${number}:${input.value}` });
  });
  const answer = Object.assign(make("div.answer"), { role: "status" });
  return [form, fill(answer, Number(asked) === number ? answerTo(region, text) : [])];
}

/** @param {JoinOrder} region @param {number} at */
function orderSection(region, at) {
  const { chosen, losers, note, asked } = region;
  return make(
    "section.order",
    make("h2", "Join order"),
    make("p", make("code", chosen.title), ` costs ${chosen.cost}. ${note}`),
    estimatesOf("The chosen order", chosen.lines),
    losers.length > 0 && make("h3.heading", "Next best"),
    ...losers.map((loser) => loserOf("details.loser", loser)),
    asked && make("h3.heading", "Asked for"),
    asked && loserOf("details.asked", asked),
    ...askOf(region, at + 1),
  );
}

/** @param {Choice} choice */
function choiceSection({ title, chosen, losers, notOffered }) {
  return make(
    "section.choice",
    make("h2", title),
    make(
      "details",
      make("summary", make("code", chosen.title), ` costs ${chosen.cost}.`),
      estimatesOf(title, chosen.lines),
    ),
    ...losers.map((loser) => loserOf("details.loser", loser)),
    ...notOffered.map((text) => make("p.faint", text)),
  );
}

/** @returns {Child[]} */
export function whyView() {
  if (!trace.why?.plan.length) return [make("p.note", "This run has no physical plan of the standard algebra.")];
  const { plan, orders, choices, views } = trace.why;
  const bad = plan.find((line) => line.alarm);
  const hasRun = plan.some((line) => line.actual !== null);
  const facts = bad && ` was to give ${bad.rows} rows, from ${bad.source}, and gave ${bad.actual}.`;
  return [
    pane("div.scroll.why", "Why this plan", [
      bad && make("p.banner", make("strong", "The first bad estimate: "), make("code", bad.label), facts),
      hasRun && !bad && make("p.note", "No estimate is off by a factor of three."),
      ...orders.map(orderSection),
      make("section.estimates", make("h2", "Estimates of the final plan"), estimatesOf("The final plan", plan)),
      ...choices.map(choiceSection),
      views.length > 0 &&
        make("section.views", make("h2", "Materialized views"), ...views.map((text) => make("p", text))),
    ]),
  ];
}
