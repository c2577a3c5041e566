// Plans: the two sides of an application, and the final plan.

import { trace } from "./data.js";
import { fill, grouped, indented, make, pane } from "./elements.js";
import { link, place } from "./place.js";
import { marked, shared } from "./words.js";

/** @import { Step } from "./data.js" */
/** @import { Child } from "./elements.js" */
/** @typedef {{node: number, depth: number, inside: boolean, repeated: boolean}} Line */

/** With more changed lines than this, none is compared word by word. */
const MAX_COMPARED = 60;

/**
 * The lines of a plan. A subplan that is used again is cut short.
 * @param {number} root
 * @param {number[]} path Leads to the subplan whose lines are `inside`.
 */
function linesOf(root, path) {
  /** @type {Line[]} */
  const lines = [];
  const seen = new Set();
  const pending = [{ node: root, depth: 0, onPath: true }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { node, depth, onPath } = next;
    const inputs = trace.nodes[node][1];
    const leads = onPath && depth <= path.length;
    const repeated = inputs.length > 0 && seen.has(node) && !leads;
    seen.add(node);
    lines.push({ node, depth, inside: onPath && depth >= path.length, repeated });
    for (let at = repeated ? -1 : inputs.length - 1; at >= 0; at--) {
      pending.push({ node: inputs[at], depth: depth + 1, onPath: onPath && (path[depth] ?? at) === at });
    }
  }
  return lines;
}

/** @param {number} node */
const labelOf = (node) => trace.labels[trace.nodes[node][0]];

/** @param {number} node */
const operatorOf = (node) => labelOf(node).split(" ", 1)[0];

/** @param {string} selector @param {Line} line @param {string} [other] The text to mark its differences from. */
function nodeElement(selector, { node, depth, repeated }, other) {
  const operator = operatorOf(node);
  const rest = labelOf(node).slice(operator.length);
  const words = other === undefined ? [rest] : marked(rest, other.slice(operator.length));
  const again = repeated && make("small", " over the same inputs as above");
  return indented(selector, depth, [make("b", operator), ...words, again]);
}

/** @type {number[]} For each node, a number that depends only on which leaves are below it. */
const leafSums = [];

/** @param {number} node */
function leavesOf(node) {
  // Inputs come before their nodes. A leaf is known by its text up to its list of columns.
  for (let at = leafSums.length; at <= node; at++) {
    const inputs = trace.nodes[at][1];
    const name = inputs.length > 0 ? "" : labelOf(at).split(" [", 1)[0];
    const own = [...name].reduce((hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), 16777619), name.length);
    leafSums.push(inputs.reduce((sum, input) => (sum + leafSums[input]) | 0, own));
  }
  return leafSums[node];
}

/**
 * What tells an operator from those on the other side of a step. A pass rebuilds every ancestor of what it
 * changes, so there it is its text and, for a join, the tables on either side.
 * @param {Step} step @param {Line} line
 */
function identityOf(step, { node }) {
  const [label, inputs] = trace.nodes[node];
  if (step.subject !== null) return `${node}`;
  return `${label} ${inputs.length > 1 ? inputs.map(leavesOf) : ""}`;
}

/**
 * One side of a step, with what the other side lacks marked.
 * @param {Step} step @param {number} root @param {number} other @param {string} mark
 */
function sideOf(step, root, other, mark) {
  const path = step.path ?? [];
  const [lines, otherLines] = [linesOf(root, path), linesOf(other, path).filter((line) => line.inside)];
  const [own, others] = [lines, otherLines].map((all) => new Set(all.map((line) => identityOf(step, line))));
  /** @param {Line} line */
  const changed = (line) => line.inside && !others.has(identityOf(step, line));
  const replaced = otherLines.filter((line) => !own.has(identityOf(step, line)));
  /** The replaced operator of the same class that is most like it. @param {Line} line */
  const counterpart = ({ node }) => {
    const alike =
      replaced.length > MAX_COMPARED ? [] : replaced.filter((to) => operatorOf(to.node) === operatorOf(node));
    const texts = alike.map((to) => labelOf(to.node));
    return texts.toSorted((a, b) => shared(labelOf(node), b) - shared(labelOf(node), a)).at(0);
  };
  const elements = lines.map((line) =>
    changed(line) ? nodeElement(`div.node.${mark}`, line, counterpart(line)) : nodeElement("div.node.kept", line),
  );
  const first = lines.findIndex(step.subject === null ? changed : (line) => line.inside);
  elements[first]?.classList.add("focus");
  return elements;
}

/** @returns {Child[]} */
export function stepView() {
  const step = trace.steps[place.step - 1];
  if (!step) return [make("p.note", "No rule or pass changed the plan.")];
  const rule = step.rule === null ? null : trace.rules[step.rule];
  const where = rule ? `${rule.kind} · ${rule.place}` : trace.phases[step.phase].name;
  const expressions = step.expressions.map(([by, before, after]) => {
    const [old, now] = [fill(make("del"), marked(before, after)), fill(make("ins"), marked(after, before))];
    return make("pre", `${trace.rules[by].name}: `, old, " ⇒ ", now);
  });
  const isChoice = step.subject === null && Boolean(trace.why?.orders.length);
  const about = pane("div.about", "The rule", [
    make("h2", `${place.step}. ${step.name} `, make("small", where)),
    rule && make("p", rule.doc),
    rule && make("pre.source", rule.source),
    isChoice && make("p", link("a", { tab: "why" }, "Why this plan?")),
    ...expressions,
  ]);
  const before = sideOf(step, step.before, step.after[0], "removed");
  const after = step.after.flatMap((result, at) => [
    at > 0 && make("h3", "or"),
    ...sideOf(step, result, step.before, "added"),
  ]);
  const set = step.set !== null && link("a", { tab: "memo", set: step.set }, `set ${step.set}`);
  const sides = make(
    "div.sides",
    make("div.side", make("h3", set ? "Match" : "Before"), pane("div.scroll.before", "Before", before)),
    make("div.side", make("h3", set ? "Added to " : "After", set), pane("div.scroll.after", "After", after)),
  );
  return [about, sides];
}

/** @returns {Child[]} */
export function planView() {
  if (trace.plan === null) return [make("p.note", "No step ran.")];
  const origins = new Map(trace.origins.map((origin) => [origin.node, origin]));
  const rows = linesOf(trace.plan, []).map((line) => {
    const { chain = [], cost = null } = origins.get(line.node) ?? {};
    const links = chain.flatMap(([name, step], at) => [
      at > 0 && " › ",
      step === null ? name : link("a", { tab: "step", step: step + 1, rule: "", set: null }, name),
    ]);
    const made = fill(make("td"), chain.length > 0 ? links : [make("small", "the input")]);
    return make("tr", nodeElement("td.node", line), make("td.number", grouped(cost)), made);
  });
  const head = make("tr", make("th", "Operator"), make("th.number", "Cost"), make("th", "Made by"));
  return [pane("div.scroll", "The final plan", [fill(make("table"), [head, ...rows])])];
}
