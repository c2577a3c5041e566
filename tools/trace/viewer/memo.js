// The memo: a box for each set, and the members of the current one.

import { trace } from "./data.js";
import { byId, counted, fill, grouped, make, pane } from "./elements.js";
import { go, link, place } from "./place.js";

/** @import { Member, Memo, MemoSet, Subset } from "./data.js" */
/** @typedef {{set: MemoSet, layer: number, x: number, y: number, height: number}} Box */

const MAX_BOXES = 400;
const MAX_SUBSET_ROWS = 4;
const DETAIL_SHARE = 0.28;
const MIN_AUTO_ZOOM = 0.75;
const BOX = { width: 270, row: 18, padding: 8, gapX: 16, gapY: 26 };

/** @param {MemoSet} set @param {Member} member */
const wins = (set, member) => set.subsets.some((subset) => subset.chosen && subset.best === member.number);

/** @param {MemoSet} set */
const isChosen = (set) => set.subsets.some((subset) => subset.chosen);

/** The other sets that a set reads, those of the best plan first, each with whether it is one. @param {MemoSet} set */
function inputsOf(set) {
  /** @type {Map<number, boolean>} */
  const inputs = new Map();
  for (const member of [...set.members.filter((member) => wins(set, member)), ...set.members]) {
    for (const [input] of member.inputs) {
      if (input !== set.number && !inputs.has(input)) inputs.set(input, wins(set, member));
    }
  }
  return inputs;
}

/** Of a large memo, the current set, its inputs and the best plan. @param {Memo} memo @param {MemoSet} current */
function setsToDraw(memo, current) {
  if (memo.sets.length <= MAX_BOXES) return memo.sets;
  const inputs = inputsOf(current);
  const near = memo.sets.filter((set) => inputs.has(set.number)).slice(0, 12);
  return [...new Set([current, ...near, ...memo.sets.filter(isChosen)])].slice(0, MAX_BOXES);
}

/**
 * Puts each set below all that read it, and as near as there is room to the middle of them.
 * @param {MemoSet[]} sets @param {number} root
 */
function layOut(sets, root) {
  /** @type {Map<number, Box>} */
  const boxes = new Map();
  for (const set of sets) {
    const height = BOX.padding + BOX.row * (1 + Math.min(set.subsets.length, MAX_SUBSET_ROWS));
    boxes.set(set.number, { set, layer: 0, x: 0, y: 0, height });
  }
  /** @param {Box} box */
  const below = (box) => [...inputsOf(box.set).keys()].flatMap((input) => boxes.get(input) ?? []);
  /** @type {Box[]} Readers before what they read, but for edges that close a cycle. */
  const order = [];
  const seen = new Set();
  /** @param {Box | undefined} box */
  const visit = (box) => {
    if (!box || seen.has(box)) return;
    seen.add(box);
    below(box).reverse().forEach(visit);
    order.unshift(box);
  };
  [boxes.get(root), ...boxes.values()].forEach(visit);

  /** @type {Box[][]} */
  const layers = [];
  const done = new Set();
  for (const box of order) {
    done.add(box);
    for (const input of below(box)) if (!done.has(input)) input.layer = Math.max(input.layer, box.layer + 1);
    layers[box.layer] ??= [];
    layers[box.layer].push(box);
  }
  /** @type {Map<Box, number[]>} Where the readers of each set would have it. */
  const wishes = new Map(order.map((box) => [box, []]));
  /** @param {number[]} numbers */
  const mean = (numbers = []) => numbers.reduce((sum, number) => sum + number, 0) / (numbers.length || 1);
  const pitch = BOX.width + BOX.gapX;
  let y = BOX.gapY;
  for (const layer of layers) {
    for (const box of layer) Object.assign(box, { x: mean(wishes.get(box) ?? []), y });
    layer.sort((a, b) => a.x - b.x);
    for (let at = 1; at < layer.length; at++) layer[at].x = Math.max(layer[at].x, layer[at - 1].x + pitch);
    // Centring each layer keeps a deep join tree from drifting sideways.
    const middle = mean(layer.map((box) => box.x));
    for (const box of layer) {
      box.x -= middle;
      for (const [at, input] of below(box).entries()) wishes.get(input)?.push(box.x + at);
    }
    y += Math.max(...layer.map((box) => box.height)) + BOX.gapY;
  }
  const left = Math.min(...order.map((box) => box.x)) - BOX.gapX;
  for (const box of order) box.x -= left;
  return { boxes, width: Math.max(...order.map((box) => box.x)) + pitch, height: y };
}

/** @param {Map<number, Box>} boxes */
function edgesOf(boxes) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  for (const from of boxes.values()) {
    for (const [input, chosen] of inputsOf(from.set)) {
      const to = boxes.get(input);
      if (!to) continue;
      const [x1, y1, x2] = [from.x + BOX.width / 2, from.y + from.height, to.x + BOX.width / 2];
      const edge = svg.appendChild(document.createElementNS(namespace, "path"));
      edge.setAttribute("d", `M${x1},${y1} C${x1},${y1 + BOX.gapY} ${x2},${to.y - BOX.gapY} ${x2},${to.y}`);
      edge.setAttribute("class", chosen ? "edge chosen" : "edge");
    }
  }
  return svg;
}

/** @param {MemoSet} set @param {Subset} subset */
const winnerOf = (set, subset) => set.members.find((member) => member.number === subset.best);

/** @param {Box} box @param {MemoSet} current */
function boxElement({ set, x, y, height }, current) {
  const subsets = [...set.subsets].sort((a, b) => Number(b.chosen) - Number(a.chosen));
  const shown = subsets.length > MAX_SUBSET_ROWS ? subsets.slice(0, MAX_SUBSET_ROWS - 1) : subsets;
  const rows = shown.map((subset) => {
    const winner = winnerOf(set, subset);
    const cells = [
      make("b", winner?.operator ?? "no plan"),
      // The convention comes first, and would leave no room for what tells the subsets apart.
      make("span.rest", subset.traits.replace(/^\w+ \+/, "+")),
      make("span", grouped(winner?.cost)),
    ];
    return make(subset.chosen ? "span.chosen" : "span", ...cells);
  });
  const head = make("span", make("b", `set ${set.number}`), make("span.rest", trace.labels[set.label]));
  const more = shown.length < subsets.length && make("span", `and ${subsets.length - shown.length} more subsets`);
  const element = link("a.set", { set: set.number }, head, ...rows, more);
  Object.assign(element, { ariaCurrent: String(set === current), title: trace.labels[set.label] });
  Object.assign(element.style, { left: `${x}px`, top: `${y}px`, width: `${BOX.width}px`, height: `${height}px` });
  element.classList.toggle("chosen", isChosen(set));
  element.classList.toggle("focus", set === current);
  return element;
}

/** @param {MemoSet} set @param {number} reached How many applications have happened. */
function detailOf(set, reached) {
  const subsets = set.subsets.map((subset) => {
    const winner = winnerOf(set, subset);
    const best = winner ? `#${winner.number} ${winner.operator}` : "no plan found";
    const line = make("p", make("span", best), make("b.number", grouped(winner?.cost)));
    return make(subset.chosen ? "div.member.chosen" : "div.member", make("pre", subset.traits || "any traits"), line);
  });
  const members = set.members.map((member) => {
    const inputs = member.inputs.map(([input, traits]) =>
      make("div", "reads ", link("a", { set: input }, `set ${input}`), traits && ` as ${traits}`),
    );
    const cost = member.physical ? grouped(member.cost) || "not costed" : "logical";
    const head = make("p", make("span", `#${member.number}`, member.pruned && " (pruned)"), make("b.number", cost));
    const element = fill(make("div.member"), [head, make("pre", trace.labels[member.label]), ...inputs]);
    element.classList.toggle("chosen", wins(set, member));
    element.classList.toggle("fresh", member.added === reached);
    element.classList.toggle("later", member.added > reached);
    return element;
  });
  const heads = [make("h2", `Set ${set.number}`), make("h3", counted(subsets.length, "subset"))];
  return pane("div.detail", "The current set", [
    ...heads,
    ...subsets,
    make("h3", counted(members.length, "member")),
    ...members,
  ]);
}

/** @param {string} text @param {() => number} zoom */
function zoomButton(text, zoom) {
  const button = Object.assign(make("button", text), { id: `zoom-${text}` });
  button.addEventListener("click", () => go({ zoom: Number(zoom().toPrecision(3)) }, "replace"));
  return button;
}

/** @returns {import("./elements.js").Child[]} */
export function memoView() {
  const own = trace.phases[trace.steps[place.step - 1]?.phase]?.memo;
  const memo = own ?? trace.phases.findLast((phase) => phase.memo)?.memo;
  if (!memo) return [make("p.note", "No cost-based search finished in this run, so there is no memo.")];
  const wanted = place.set ?? (own && trace.steps[place.step - 1].set) ?? memo.root;
  const current = memo.sets.find((set) => set.number === wanted) ?? memo.sets[0];
  const { boxes, width, height } = layOut(setsToDraw(memo, current), memo.root);
  const graph = make("div.graph", edgesOf(boxes), ...[...boxes.values()].map((box) => boxElement(box, current)));
  const room = byId("view").offsetWidth * (1 - DETAIL_SHARE) - BOX.gapX;
  const zoom = place.zoom ?? Math.min(1, Math.max(MIN_AUTO_ZOOM, room / width));
  Object.assign(graph.style, { width: `${width}px`, height: `${height}px`, zoom });
  const canvas = pane("div.scroll.canvas", "The sets", [graph]);

  const members = memo.sets.reduce((sum, set) => sum + set.members.length, 0);
  const drawn = boxes.size < memo.sets.length ? ` (${boxes.size} drawn)` : "";
  const size = `${counted(memo.sets.length, "set")}${drawn} and ${counted(members, "member")}`;
  const fit = () => Math.min(1, (canvas.offsetWidth - 2) / width, (canvas.offsetHeight - 2) / height);
  const tools = make(
    "div.tools",
    make("span.faint", `${size} when the search ended. The best plan is blue.`),
    zoomButton("Smaller", () => zoom / 1.3),
    zoomButton("Larger", () => zoom * 1.3),
    zoomButton("Fit", fit),
    zoomButton("100%", () => 1),
  );
  const detail = detailOf(current, own ? place.step : Infinity);
  detail.style.setProperty("--share", `${100 * DETAIL_SHARE}%`);
  return [make("div.sides", make("div.side", tools, canvas), detail)];
}
