// The frame of the trace viewer: its header, its list of applications, its tabs and its keys.

import { trace } from "./data.js";
import { byId, counted, fill, grouped, make } from "./elements.js";
import { memoView } from "./memo.js";
import { follow, go, place, TABS } from "./place.js";
import { planView, stepView } from "./plans.js";
import { rulesView } from "./rules.js";
import { whyView } from "./why.js";

/** @import { Step } from "./data.js" */

const TITLE_LENGTH = 80;
const VIEWS = { step: stepView, memo: memoView, plan: planView, rules: rulesView, why: whyView };
const filter = /** @type {HTMLSelectElement} */ (byId("filter"));

/** What is on the screen. */
const drawn = {
  /** @type {Partial<typeof place>} */
  place: {},
  /** @type {number[]} The numbers of the applications that pass the filter. */
  listed: [],
};

/** @param {Step} step */
const namesOf = (step) => step.name.split(", ");

/** @param {number} step */
const pick = (step) => ({ step, set: null, tab: place.tab === "memo" ? place.tab : TABS[0] });

function drawList() {
  filter.value = place.rule;
  drawn.listed = [];
  /** @type {HTMLElement[][]} */
  const groups = trace.phases.map(() => []);
  for (const [at, step] of trace.steps.entries()) {
    if (place.rule && !namesOf(step).includes(place.rule)) continue;
    const about = make("small", step.subject === null ? "the whole plan" : trace.labels[step.subject]);
    const item = make("div.step", make("small", `${at + 1}`), make("span", step.name), about);
    groups[step.phase].push(Object.assign(item, { id: `step-${at + 1}`, role: "option" }));
    drawn.listed.push(at + 1);
  }
  const items = groups.flatMap((group, at) => {
    const heading = make("h3", `Step ${at + 1}: ${trace.phases[at].name}`, group.length === 0 && " (no change)");
    return [(group.length > 0 || !place.rule) && heading, ...group];
  });
  fill(byId("steps"), items);
}

function drawSelection() {
  for (const old of byId("steps").querySelectorAll("[aria-selected=true]")) old.ariaSelected = "false";
  const item = document.getElementById(`step-${place.step}`);
  if (!item) return;
  item.ariaSelected = "true";
  item.scrollIntoView({ block: "nearest" });
  byId("steps").setAttribute("aria-activedescendant", item.id);
}

/** Draws the tab anew. Within one tab, the focus and what has been scrolled stay. */
function drawView() {
  const view = byId("view");
  const active = /** @type {HTMLElement} */ (document.activeElement);
  const hadFocus = view.contains(active);
  const kept = place.tab === drawn.place.tab ? view.querySelector(".canvas, .why") : null;
  const [left, top] = [kept?.scrollLeft, kept?.scrollTop];
  for (const tab of TABS) byId(`tab-${tab}`).ariaSelected = String(tab === place.tab);
  view.setAttribute("aria-labelledby", `tab-${place.tab}`);
  fill(view, VIEWS[place.tab]());
  view.querySelector(".canvas, .why")?.scrollTo({ left, top });
  const block = kept && place.zoom === drawn.place.zoom ? "nearest" : "center";
  for (const focus of view.querySelectorAll(".focus")) focus.scrollIntoView({ block, inline: block });
  if (!hadFocus) return;
  /** @param {HTMLElement} element */
  const identity = (element) => element.id || element.dataset.target || element.ariaLabel;
  const controls = /** @type {HTMLElement[]} */ ([...view.querySelectorAll("a, button, input, [tabindex]")]);
  (controls.find((own) => identity(own) === identity(active)) ?? view).focus({ preventScroll: true });
}

function draw() {
  if (![...filter.options].some((option) => option.value === place.rule)) place.rule = "";
  if (place.rule !== drawn.place.rule) drawList();
  if (!drawn.listed.includes(place.step)) place.step = drawn.listed[0] ?? 1;
  drawSelection();
  drawView();
  drawn.place = { ...place };
}

/** How far a key moves through the list. Elsewhere, keys that scroll are left alone. @param {KeyboardEvent} event */
function moveOf({ key, target }) {
  const all = drawn.listed.length;
  /** @type {Record<string, number>} */
  const anywhere = { j: 1, k: -1 };
  /** @type {Record<string, number>} */
  const inList = {
    ArrowRight: 1,
    ArrowDown: 1,
    ArrowLeft: -1,
    ArrowUp: -1,
    PageDown: 10,
    PageUp: -10,
    End: all,
    Home: -all,
  };
  const isInList = target === byId("steps") || (target === document.body && TABS.indexOf(place.tab) < 2);
  return anywhere[key] ?? (isInList ? inList[key] : undefined);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input, select")) {
    if (event.key === "Escape") byId("steps").focus();
    return;
  }
  const [move, tab] = [moveOf(event), TABS[Number(event.key) - 1]];
  const turn = target.role === "tab" ? { ArrowRight: 1, ArrowLeft: TABS.length - 1 }[event.key] : undefined;
  if (turn) {
    go({ tab: TABS[(TABS.indexOf(place.tab) + turn) % TABS.length] });
    byId(`tab-${place.tab}`).focus();
  } else if (move && drawn.listed.length > 0) {
    const next = pick(
      drawn.listed[Math.max(0, Math.min(drawn.listed.length - 1, drawn.listed.indexOf(place.step) + move))],
    );
    go(next, next.tab === place.tab ? "replace" : "push");
  } else if (tab) go({ tab });
  else if (event.key === "/") filter.focus();
  else return;
  event.preventDefault();
}

function start() {
  const query = trace.title.trim().replace(/\s+/g, " ");
  document.title = `${query.slice(0, TITLE_LENGTH)}${query.length > TITLE_LENGTH ? "…" : ""} · Ruleplan trace`;
  byId("title").textContent = trace.title.trim().replace(/\s*\n\s*/g, " ");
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
  filter.addEventListener("change", () => go({ ...pick(place.step), rule: filter.value }));
  byId("steps").addEventListener("click", ({ target }) => {
    const item = /** @type {HTMLElement} */ (target).closest(".step");
    if (item) go(pick(Number(item.id.slice("step-".length))));
  });
  for (const tab of TABS) byId(`tab-${tab}`).addEventListener("click", () => go({ tab }));
  document.addEventListener("keydown", onKey);
  follow(draw);
}

start();
