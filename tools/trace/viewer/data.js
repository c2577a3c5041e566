// What the page knows of a run.

/**
 * What `page.rs` writes. Labels, nodes, rules and phases are named by their positions.
 * @typedef {object} Trace
 * @property {string} title
 * @property {string | null} stop The limit that the run reached.
 * @property {number} omitted Applications that were not recorded.
 * @property {string[]} labels
 * @property {[label: number, inputs: number[]][]} nodes
 * @property {Rule[]} rules Those of every step.
 * @property {Timed[]} others The passes, and what else took time.
 * @property {number} ms The time of the whole run.
 * @property {Why | null} why
 * @property {{name: string, memo: Memo | null}[]} phases The steps of the program.
 * @property {Step[]} steps
 * @property {number | null} plan
 * @property {{node: number, chain: [name: string, step: number | null][], cost: string | null}[]} origins
 *   Inputs come first.
 *
 * @typedef {{name: string, kind: string, calls: number, firings: number, ms: number}} Timed
 * @typedef {Timed & {place: string, doc: string, source: string, refusals: string[]}} Rule
 *
 * @typedef {object} Step One application.
 * @property {number} phase
 * @property {string} name
 * @property {number | null} rule
 * @property {number | null} subject The label of the node that was matched.
 * @property {number} before
 * @property {number[]} after
 * @property {number[] | null} path In Hep, the inputs that lead from the root to the match.
 * @property {number | null} set In a search, the set of the match.
 * @property {[rule: number, before: string, after: string][]} expressions
 *
 * @typedef {{root: number, sets: MemoSet[]}} Memo
 * @typedef {{number: number, label: number, subsets: Subset[], members: Member[]}} MemoSet
 * @typedef {{traits: string, best: number | null, chosen: boolean}} Subset
 * @typedef {{number: number, operator: string, label: number, physical: boolean, pruned: boolean,
 *   cost: string | null, added: number, inputs: [set: number, traits: string][]}} Member
 *
 * @typedef {{plan: Estimate[], orders: JoinOrder[], choices: Choice[], views: string[]}} Why
 * @typedef {{depth: number, label: string, rows: string, source: string, cost: string | null,
 *   actual: string | null, alarm: string | null}} Estimate
 * @typedef {{title: string, cost: string, margin: string, reason: string, lines: Estimate[]}} Alternative
 * @typedef {{title: string, chosen: Alternative, losers: Alternative[], notOffered: string[]}} Choice
 * @typedef {{names: string[], note: string, chosen: Alternative, losers: Alternative[],
 *   asked: Alternative | null, pairs: Pair[] | null}} JoinOrder
 * @typedef {[a: number, b: number, method: string, rows: number, cost: number]} Pair Sets have a bit a relation.
 */

/** @type {Trace} */
export const trace = JSON.parse(document.getElementById("data")?.textContent ?? "");
