// The trace viewer. Text from a trace only ever becomes text nodes.

/**
 * What `page.rs` writes. Labels, nodes, rules and phases are named by their positions.
 * @typedef {object} Trace
 * @property {string} title
 * @property {string | null} stop The limit that the run reached.
 * @property {number} omitted Applications that were not recorded.
 * @property {string[]} labels
 * @property {[label: number, inputs: number[]][]} nodes
 * @property {Rule[]} rules
 * @property {{name: string, memo: Memo | null}[]} phases The steps of the program.
 * @property {Step[]} steps
 * @property {number | null} plan
 * @property {{node: number, chain: string[], cost: string | null}[]} origins Inputs come first.
 *
 * @typedef {{name: string, kind: string, place: string, doc: string, source: string,
 *   calls: number, firings: number, ms: number}} Rule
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
 * @typedef {{node: number, depth: number, inside: boolean, repeated: boolean}} Line
 * @typedef {{set: MemoSet, layer: number, x: number, y: number, height: number}} Box
 * @typedef {Node | string | false | null} Child
 */

const MAX_INDENT = 24;
const MAX_BOXES = 400;
const MAX_SUBSET_ROWS = 4;
const DETAIL_SHARE = 0.28;
const MIN_AUTO_ZOOM = 0.75;
const BOX = { width: 270, row: 18, padding: 8, gapX: 16, gapY: 26 };

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Trace} */
const trace = JSON.parse(byId("data").textContent ?? "");
const filter = /** @type {HTMLSelectElement} */ (byId("filter"));
const views = { step: stepView, memo: memoView, plan: planView, rules: rulesView };
const viewNames = /** @type {(keyof typeof views)[]} */ (Object.keys(views));

const state = {
  view: viewNames[0],
  step: 0,
  /** @type {number[]} The steps that pass the filter. */
  listed: [],
  /** @type {number | null} */
  set: null,
  /** @type {number | null} Until it is set, the memo shrinks a little to fit the width. */
  zoom: null,
  /** @type {keyof Rule} */
  order: "ms",
};

/** @param {string} selector A tag and its classes, with dots. @param {...Child} children */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  return fill(element, children);
}

/** @param {HTMLElement} element @param {Child[]} children May be too many to pass as arguments. */
function fill(element, children) {
  element.replaceChildren();
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} selector @param {() => void} action @param {...Child} children */
function clickable(selector, action, ...children) {
  const element = make(selector, ...children);
  element.addEventListener("click", action);
  return element;
}

/** @param {number} count @param {string} noun */
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string | null | undefined} cost */
const grouped = (cost) => cost?.replace(/\B(?=(\d{3})+\.)/g, ",") ?? "";

/** @param {Partial<typeof state>} changes */
function show(changes) {
  Object.assign(state, changes);
  for (const name of viewNames) byId(`tab-${name}`).ariaSelected = String(name === state.view);
  const position = byId("view").querySelector(".canvas");
  const [left, top] = [position?.scrollLeft, position?.scrollTop];
  fill(byId("view"), views[state.view]());
  byId("view").querySelector(".canvas")?.scrollTo({ left, top });
  const block = position && !("zoom" in changes) ? "nearest" : "center";
  for (const focus of byId("view").querySelectorAll(".focus")) focus.scrollIntoView({ block, inline: block });
}

// The list of steps

/** @param {Step} step */
function namesOf(step) {
  return new Set([step.name, ...step.expressions.map(([rule]) => trace.rules[rule].name)]);
}

/** @param {number | undefined} step */
function select(step) {
  for (const old of byId("steps").querySelectorAll("[aria-selected=true]")) old.ariaSelected = "false";
  const item = document.getElementById(`step-${step}`);
  if (step === undefined || !item) return show({});
  item.ariaSelected = "true";
  item.scrollIntoView({ block: "nearest" });
  byId("steps").setAttribute("aria-activedescendant", item.id);
  show({ step, set: trace.steps[step].set });
}

/** @param {number} step */
function goTo(step) {
  if (state.view !== "memo") state.view = "step";
  select(step);
}

/** @param {string} name Empty for every rule. */
function filterBy(name) {
  filter.value = name;
  state.listed = [...trace.steps.keys()].filter((at) => !name || namesOf(trace.steps[at]).has(name));
  const items = state.listed.flatMap((at, position) => {
    const { name, subject, phase } = trace.steps[at];
    const about = make("small", subject === null ? "the whole plan" : trace.labels[subject]);
    const item = clickable("div.step", () => goTo(at), make("small", `${at + 1}`), make("span", name), about);
    Object.assign(item, { id: `step-${at}`, role: "option" });
    const opens = phase !== trace.steps[state.listed[position - 1]]?.phase;
    return [opens && make("h3", `Step ${phase + 1}: ${trace.phases[phase].name}`), item];
  });
  fill(byId("steps"), items);
  select(state.listed.includes(state.step) ? state.step : state.listed[0]);
}

/** @param {string} name */
function ruleLink(name) {
  if (![...filter.options].some((option) => option.value === name)) return name;
  const open = () => {
    state.view = "step";
    filterBy(name);
  };
  return clickable("button", open, name);
}

// Plans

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

/** A node's operator, and the rest of its line cut at each AND. @param {number} node */
function partsOf(node) {
  const text = trace.labels[trace.nodes[node][0]];
  const [operator] = text.split(" ", 1);
  return { operator, parts: text.slice(operator.length).split(/( AND)(?= )/) };
}

/** @param {string} selector @param {Line} line @param {Set<string>} [stale] Parts to fade, after their operator. */
function nodeElement(selector, { node, depth, repeated }, stale) {
  const { operator, parts } = partsOf(node);
  const rest = parts.map((part) => (parts.length > 1 && stale?.has(operator + part) ? make("span.stale", part) : part));
  const deep = depth > MAX_INDENT && make("small", `${depth} `);
  const again = repeated && make("small", " over the same inputs as above");
  const element = fill(make(selector), [deep, make("b", operator), ...rest, again]);
  element.style.setProperty("--depth", `${Math.min(depth, MAX_INDENT)}`);
  return element;
}

/**
 * One side of a step, with what the other side lacks marked. A pass rebuilds every ancestor of
 * what it changes, so there an operator counts as changed only if its text is new.
 * @param {Step} step @param {number} root @param {number} other @param {string} mark
 */
function sideOf(step, root, other, mark) {
  const path = step.path ?? [];
  /** @param {Line} line */
  const key = (line) => (step.subject === null ? trace.nodes[line.node][0] : line.node);
  const inside = linesOf(other, path).filter((line) => line.inside);
  const others = new Set(inside.map(key));
  const lines = linesOf(root, path);
  /** @param {Line} line */
  const changed = (line) => line.inside && !others.has(key(line));
  // In a long condition, what an operator of the same class has on the other side is not the news.
  const own = new Set(lines.map(key));
  const replaced = inside.filter((line) => !own.has(key(line))).map((line) => partsOf(line.node));
  const stale = new Set(replaced.flatMap(({ operator, parts }) => parts.map((part) => operator + part)));
  const elements = lines.map((line) =>
    changed(line) ? nodeElement(`div.node.${mark}`, line, stale) : nodeElement("div.node.kept", line),
  );
  const first = lines.findIndex(step.subject === null ? changed : (line) => line.inside);
  elements[first]?.classList.add("focus");
  return elements;
}

/** @returns {Child[]} */
function stepView() {
  const step = trace.steps[state.step];
  if (!step) return [make("p.note", "No rule or pass changed the plan.")];
  const rule = step.rule === null ? null : trace.rules[step.rule];
  const where = rule ? `${rule.kind} · ${rule.place}` : trace.phases[step.phase].name;
  const expressions = step.expressions.map(([by, before, after]) =>
    make("pre", `${trace.rules[by].name}: `, make("del", before), " ⇒ ", make("ins", after)),
  );
  const about = fill(make("div.about"), [
    make("h2", `${state.step + 1}. ${step.name} `, make("small", where)),
    rule && make("p", rule.doc),
    rule && make("pre.source", rule.source),
    ...expressions,
  ]);
  const before = sideOf(step, step.before, step.after[0], "removed");
  const after = step.after.flatMap((result, at) => [
    at > 0 && make("h3", "or"),
    ...sideOf(step, result, step.before, "added"),
  ]);
  const set = step.set !== null && clickable("button", () => show({ view: "memo" }), `set ${step.set}`);
  const sides = make(
    "div.sides",
    make("div.side", make("h3", set ? "Match" : "Before"), fill(make("div.scroll.before"), before)),
    make("div.side", make("h3", set ? "Added to " : "After", set), fill(make("div.scroll.after"), after)),
  );
  return [about, sides];
}

/** @returns {Child[]} */
function planView() {
  if (trace.plan === null) return [make("p.note", "No step ran.")];
  const origins = new Map(trace.origins.map((origin) => [origin.node, origin]));
  const rows = linesOf(trace.plan, []).map((line) => {
    const { chain = [], cost = null } = origins.get(line.node) ?? {};
    const links = chain.flatMap((name, at) => [at > 0 && " › ", ruleLink(name)]);
    const made = fill(make("td"), chain.length > 0 ? links : [make("small", "the input")]);
    return make("tr", nodeElement("td.node", line), make("td.number", grouped(cost)), made);
  });
  const head = make("tr", make("th", "Operator"), make("th.number", "Cost"), make("th", "Made by"));
  return [make("div.scroll", fill(make("table"), [head, ...rows]))];
}

// Counts and times

/** @returns {Child[]} */
function rulesView() {
  const columns = { name: "Rule", kind: "Kind", place: "Source", calls: "Calls", firings: "Firings", ms: "Time (ms)" };
  const keys = /** @type {(keyof typeof columns)[]} */ (Object.keys(columns));
  const heads = keys.map((order, at) => {
    const head = make(
      at < 3 ? "th" : "th.number",
      clickable("button", () => show({ order }), columns[order]),
    );
    if (order === state.order) head.ariaSort = at < 3 ? "ascending" : "descending";
    return head;
  });
  const sorted = [...trace.rules].sort(({ [state.order]: a }, { [state.order]: b }) =>
    typeof a === "number" ? Number(b) - a : a.localeCompare(String(b)),
  );
  const longest = Math.max(...sorted.map((rule) => rule.ms));
  const rows = sorted.map(({ name, kind, place, calls, firings, ms }) => {
    const time = make("td.number.time", ms.toFixed(3));
    time.style.setProperty("--share", `${(100 * ms) / longest}%`);
    const counts = [calls, firings].map((count) => make("td.number", count.toLocaleString("en")));
    return make("tr", make("td", ruleLink(name)), make("td", kind), make("td.faint", place), ...counts, time);
  });
  return [make("div.scroll", make("table", make("tr", ...heads), ...rows))];
}

// The memo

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
  const element = clickable("button.set", () => show({ set: set.number }), head, ...rows, more);
  Object.assign(element, { ariaPressed: String(set === current), title: trace.labels[set.label] });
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
      make(
        "div",
        "reads ",
        clickable("button", () => show({ set: input }), `set ${input}`),
        traits && ` as ${traits}`,
      ),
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
  return fill(make("div.detail"), [...heads, ...subsets, make("h3", counted(members.length, "member")), ...members]);
}

/** @returns {Child[]} */
function memoView() {
  const own = trace.phases[trace.steps[state.step]?.phase]?.memo;
  const memo = own ?? trace.phases.findLast((phase) => phase.memo)?.memo;
  if (!memo) return [make("p.note", "No cost-based search finished in this run, so there is no memo.")];
  const current = memo.sets.find((set) => set.number === (state.set ?? memo.root)) ?? memo.sets[0];
  const { boxes, width, height } = layOut(setsToDraw(memo, current), memo.root);
  const graph = make("div.graph", edgesOf(boxes), ...[...boxes.values()].map((box) => boxElement(box, current)));
  const room = byId("view").offsetWidth * (1 - DETAIL_SHARE) - BOX.gapX;
  const zoom = state.zoom ?? Math.min(1, Math.max(MIN_AUTO_ZOOM, room / width));
  Object.assign(graph.style, { width: `${width}px`, height: `${height}px`, zoom });
  const canvas = make("div.scroll.canvas", graph);

  const members = memo.sets.reduce((sum, set) => sum + set.members.length, 0);
  const drawn = boxes.size < memo.sets.length ? ` (${boxes.size} drawn)` : "";
  const size = `${counted(memo.sets.length, "set")}${drawn} and ${counted(members, "member")}`;
  const fit = () => Math.min(1, (canvas.offsetWidth - 2) / width, (canvas.offsetHeight - 2) / height);
  const tools = make(
    "div.tools",
    make("span.faint", `${size} when the search ended. The best plan is blue.`),
    clickable("button", () => show({ zoom: zoom / 1.3 }), "Smaller"),
    clickable("button", () => show({ zoom: zoom * 1.3 }), "Larger"),
    clickable("button", () => show({ zoom: fit() }), "Fit"),
    clickable("button", () => show({ zoom: 1 }), "100%"),
  );
  const detail = detailOf(current, own ? state.step + 1 : Infinity);
  detail.style.flex = `0 0 ${100 * DETAIL_SHARE}%`;
  return [make("div.sides", make("div.side", tools, canvas), detail)];
}

// Start-up

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === filter) {
    if (event.key === "Escape" || event.key === "Enter") byId("steps").focus();
    return;
  }
  const [at, last] = [state.listed.indexOf(state.step), state.listed.length - 1];
  /** @type {Record<string, number>} */
  const moves = {
    ArrowRight: 1,
    ArrowDown: 1,
    j: 1,
    ArrowLeft: -1,
    ArrowUp: -1,
    k: -1,
    PageDown: 10,
    PageUp: -10,
    End: last,
    Home: -last,
  };
  const view = viewNames[Number(event.key) - 1];
  if (event.key in moves) goTo(state.listed[Math.max(0, Math.min(last, at + moves[event.key]))]);
  else if (view) show({ view });
  else if (event.key === "/") filter.focus();
  else return;
  event.preventDefault();
}

function start() {
  byId("title").textContent = trace.title;
  byId("full-title").textContent = trace.title;
  const cost = trace.origins.at(-1)?.cost;
  const facts = [
    counted(trace.steps.length, "application"),
    trace.omitted > 0 && `${trace.omitted.toLocaleString("en")} more not recorded`,
    cost && `cost ${grouped(cost)}`,
    trace.stop && `stopped: ${trace.stop}`,
  ];
  byId("summary").textContent = facts.filter(Boolean).join(" · ");

  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const step of trace.steps) for (const name of namesOf(step)) counts.set(name, (counts.get(name) ?? 0) + 1);
  const options = [...counts.keys()].sort().map((name) => new Option(`${name} (${counts.get(name)})`, name));
  filter.append(new Option("All rules", ""), ...options);
  filter.addEventListener("change", () => filterBy(filter.value));
  for (const view of viewNames) byId(`tab-${view}`).addEventListener("click", () => show({ view }));
  document.addEventListener("keydown", onKey);
  filterBy("");
}

start();
