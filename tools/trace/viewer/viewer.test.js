// Drives the viewer as a rule author would.

import assert from "node:assert/strict";
import { click, explain, folder, onTrace, press, settled, text, texts } from "./browsers.js";

/** @typedef {import("puppeteer-core").Page} Page */

const MARKUP = "</script><img src=x onerror=alert(1)><!--";
const tables = Array.from({ length: 17 }, (_, at) => `t${at}`);
const schema = tables.map((table) => `create table ${table} (id int primary key, ref int, x int, "${MARKUP}" text);`);
const plain = ["--catalog", folder("plain", { "schema.sql": schema.join("\n") })];
const unordered = [...plain, "--disable", "order_joins"];

const SMALL = [...unordered, "select t0.x from t0 left join t1 on t0.ref = t1.ref where t0.x > 1 + 1"];
const SIX_TABLES = [
  "--catalog",
  "tpch:1",
  `select n_name, sum(l_tax) from customer, orders, lineitem, supplier, nation, region
   where c_custkey = o_custkey and l_orderkey = o_orderkey and l_suppkey = s_suppkey and c_nationkey = s_nationkey
   and s_nationkey = n_nationkey and n_regionkey = r_regionkey and r_name = 'AFRICA' and o_totalprice < 9000
   group by n_name`,
];

/** @param {number} count @param {(at: number) => string} row */
const rows = (count, row) => Array.from({ length: count }, (_, at) => `${row(at)}\n`).join("");
const shop = folder("shop", {
  "schema.sql": `create table sale (id int primary key, shop int, kind int); create index by_kind on sale (kind);
                 create table shop (id int primary key, size int); create table counts (shop int, n bigint);`,
  "sale.csv": `id,shop,kind\n${rows(2000, (at) => `${at},${at % 20},${at % 500}`)}`,
  "shop.csv": `id,size\n${rows(20, (at) => `${at},${at}`)}`,
  "counts.csv": `shop,n\n${rows(20, (at) => `${at},100`)}`,
  "stats.json": JSON.stringify({
    tables: { sale: { rows: 2000, columns: { shop: { distinct: 1000 }, kind: { distinct: 500 } } } },
  }),
  "model.json": JSON.stringify({
    schemas: [{ name: "main", source: "." }],
    materialized_views: [{ table: "main.counts", sql: "select shop, count(*) from sale group by shop" }],
  }),
});

/** @param {Page} page */
const stepNumber = async (page) => Number.parseInt(await text(page, ".about h2"), 10);

/** @param {Page} page */
const tab = (page) => text(page, "[role=tab][aria-selected=true]");

/** @param {string | undefined} digits */
const number = (digits) => Number(digits?.replaceAll(",", ""));

/** @param {Page} page @param {string} order */
async function ask(page, order) {
  await page.$eval("input", (input) => input.select());
  await page.type("input", `${order}\n`);
  return text(page, ".answer");
}

// Why this plan

onTrace("the join order has rows, costs and sources, and the next best say why they lost", SIX_TABLES, async (page) => {
  assert.equal(await tab(page), "Why this plan");
  const joins = (await texts(page, ".order > .wide tr")).filter((row) => row.includes("Join inner"));
  assert.equal(joins.length, 5);
  for (const row of joins) assert.match(row, /\t[\d,]+\t[\d,]+\tdistinct counts and bounds/);
  const best = number((await text(page, ".order > p")).match(/costs ([\d,]+)/)?.[1]);
  const losers = await texts(page, ".order .loser > summary");
  const costs = losers.map((loser) => number(loser.match(/costs ([\d,]+)/)?.[1]));
  assert.equal(new Set(await texts(page, ".order .loser > summary > code")).size, 4);
  assert.deepEqual(
    [best, ...costs],
    [best, ...costs].toSorted((a, b) => a - b),
  );
  for (const loser of losers) assert.match(loser, /Join of .* rows\) with .* The chosen order's is a \w+Join/);
  assert.match(await text(page, ".choice"), /Join method for[\s\S]*LookupJoin.*times as much\s+Its own work/);
  assert.match(await text(page, ".choice"), /nested_loop_join offered nothing: `.*` refused/);
  assert(explain(["--why", ...SIX_TABLES]).includes(await text(page, ".order .loser:first-of-type summary p")));
});

onTrace("an order of one's own costs what the terminal says", SIX_TABLES, async (page) => {
  const order = "lineitem, orders, customer, supplier, (nation, region)";
  const printed = explain(["--join-order", order, ...SIX_TABLES]).match(/Yours: .*\(cost ([\d,]+),/)?.[1];
  assert((await ask(page, order)).includes(`Yours costs ${printed}, against`));
  await page.reload();
  assert((await text(page, ".verdict")).includes(`${printed}`));
  assert.match(await ask(page, "lineitem, orders"), /customer.* must be named exactly once/);
  assert.match(await ask(page, "lineitem, region"), /No condition allows joining lineitem with region/);
  assert.match(await ask(page, "lineitem, (orders"), /matching parentheses/);
  assert.match(await ask(page, "part"), /part is none of/);
});

onTrace("every join that order_joins moved is marked", SIX_TABLES, async (page) => {
  await page.select("#filter", "order_joins");
  const joins = async (/** @type {string} */ kind) =>
    (await texts(page, `.after ${kind}`)).filter((line) => line.startsWith("Join"));
  assert.equal((await joins(".added")).length, 4);
  assert.match((await joins(".kept")).join(), /^Join inner on \S+_custkey = \S+_custkey$/);
});

onTrace(
  "true rows stand beside the estimates, and the first bad one leads",
  ["--catalog", shop, "--analyze", "select count(*) from sale join shop on sale.id + 1 = size + 4 where shop = 3"],
  async (page) => {
    assert.match(await text(page, ".banner"), /shop = 3 was to give 2 rows, from .*, and gave 100\./);
    for (const section of [".order", ".estimates"]) {
      assert.match(await text(page, `${section} .bad`), /shop = 3\s+first bad estimate: 50 times too low\s+2\s+100/);
    }
  },
);

onTrace("the choice of an index", ["--catalog", shop, "select id from sale where kind = 7"], async (page) => {
  await press(page, "5");
  assert.match(await text(page, ".choice"), /Index for sale\s+IndexScan[\s\S]*RowFilter.*times as much/);
});

onTrace("the choice of a view", ["--catalog", `${shop}/model.json`, "select count(*) from sale"], async (page) => {
  await press(page, "5");
  assert.match(await text(page, ".choice"), /View for sale\s+.*use_materialized_view[\s\S]*times as much/);
  assert.match(await text(page, ".views"), /main.counts is used/);
});

// The facts of a trace

onTrace("a filter leaves one rule's steps, with its source and what changed", SMALL, async (page) => {
  await page.select("#filter", "fold_constant");
  assert.deepEqual(await texts(page, ".step > span"), ["fold_constant"]);
  assert.match(await text(page, ".source"), /rewrite fold_constant/);
  assert.deepEqual(await texts(page, ".before .removed"), ["Filter t0.x > 1 + 1"]);
  assert.deepEqual(await texts(page, ".after .added"), ["Filter t0.x > 2"]);
  assert.deepEqual([await texts(page, ".before mark"), await texts(page, ".after mark")], [["1 + 1"], ["2"]]);
});

onTrace(
  "a rewrite of an expression keeps its rule's name when it repeats",
  [...unordered, "select x from t0 where x > 1 + 1 union all select x from t1 where ref > 1 + 1"],
  async (page) => {
    await page.select("#filter", "fold_constant");
    await press(page, "j");
    assert.deepEqual(await texts(page, ".step > span"), ["fold_constant", "fold_constant"]);
    assert.match(await text(page, ".about"), /fold_constant: 1 \+ 1 ⇒ 2/);
  },
);

onTrace(
  "a link under Made by opens the application that made that operator",
  [...unordered, "select x from t0 where x > 1 + 1 and exists (select from t1 where t1.ref = t0.id and t1.x > 2 + 2)"],
  async (page) => {
    /** @param {string} operator @param {string} rule */
    const open = async (operator, rule) => {
      await press(page, "3");
      const at = (await texts(page, "tr")).findIndex((row) => row.includes(operator));
      await click(page, `tr:nth-child(${at + 1}) a`, rule);
      return text(page, ".after .added");
    };
    assert.match(await open("t0.x > 2", "fold_constant"), /t0.x > 2/);
    assert.match(await open("t1.x > 4", "fold_constant"), /t1.x > 4/);
    assert.match(await open("TableScan t1", "table_scan"), /TableScan t1/);
    assert.match(await open("TableScan t0", "table_scan"), /TableScan t0/);
    assert.match(await open("Join semi", "mark_to_semi_join"), /Join semi/);
    assert.match(await open("Join semi", "lift_mark_correlation"), /MarkJoin/);
  },
);

onTrace("the memo follows the step, and its links open the set that they name", SMALL, async (page) => {
  await page.select("#filter", "hash_join");
  await press(page, "2");
  assert.match(await text(page, ".set[aria-current=true]"), /Join left[\s\S]*HashJoin[\s\S]*Enumerable\s+[\d,.]+/);
  assert.match(await text(page, ".member.fresh"), /HashJoin left/);
  await click(page, ".member.fresh > :last-child a");
  assert.match(await text(page, ".set[aria-current=true]"), /Scan t1/);
  await press(page, "1");
  const named = await text(page, ".side h3 a");
  await click(page, ".side h3 a");
  assert.equal((await text(page, ".detail h2")).toLowerCase(), named);
});

onTrace("the rules, passes and planners add up to the run, and idle rules say why", SIX_TABLES, async (page) => {
  await press(page, "4");
  const [total, ...times] = (await texts(page, "td:nth-child(5)")).map(Number);
  assert(Math.abs(times.reduce((sum, time) => sum + time) - total) < 0.01 * total + 0.2);
  const table = await text(page, "tr");
  assert.match(table, /order_joins\s+pass\s+1\s+1/);
  assert.match(table, /remove_aggregate\s+\S+\s+rewrite\s+[1-9]\d*\s+0\s+[\d.]+\s+.*`if is_unique\(x, keys\)` refused/);
  assert.match(table, /flip_right_join[\s\S]*?Not called|Not called[\s\S]*row_union/);
  await click(page, "th a", "Firings");
  const firings = (await texts(page, "tr:not(.total) td:nth-child(4)")).map(Number);
  assert.deepEqual(
    firings,
    firings.toSorted((a, b) => b - a),
  );
  await click(page, "td a", "table_scan");
  assert.match(await text(page, ".about h2"), /table_scan/);
});

onTrace("the steps of the program are numbered without a gap", SMALL, async (page) => {
  const numbers = (await texts(page, "#steps h3")).map((heading) => Number(heading.match(/\d+/)));
  assert.deepEqual(
    numbers,
    [...numbers.keys()].map((at) => at + 1),
  );
  assert.match(await text(page, "#steps"), /no change/);
});

onTrace(
  "names and literals stay text, with their spaces",
  [...unordered, `select "${MARKUP}" from t0 where "${MARKUP}" like '${MARKUP}   %a'`],
  async (page) => {
    assert((await text(page, "#title")).includes(`${MARKUP}   %`));
    for (const key of /** @type {const} */ (["1", "2", "3", "5"])) {
      await press(page, key);
      assert((await text(page, "#view")).includes(`${MARKUP}   %`), key);
      assert.deepEqual(await page.$$("img"), []);
    }
  },
);

// Habits of the web

onTrace("the place survives a reload and Back, and the title names the query", SMALL, async (page) => {
  assert.match(await page.title(), /^select t0.x from t0 left join/);
  await page.select("#filter", "table_scan");
  await press(page, "j", "2");
  await click(page, ".set", "Join left");
  const seen = async () => [await tab(page), await texts(page, ".step, .step[aria-selected=true], .detail h2")];
  const before = await seen();
  assert.match(await page.evaluate(() => location.hash), /tab=memo&step=\d+&set=\d+&rule=table_scan/);
  await page.reload();
  assert.deepEqual(await seen(), before);
  await press(page, "4");
  await page.evaluate(() => history.back());
  await page.waitForSelector(".detail");
  assert.deepEqual(await seen(), before);
  await page.evaluate(() => location.assign("#tab=none&step=9999&set=x&rule=gone&zoom=0"));
  await settled(page);
  assert.equal(await stepNumber(page), 1);
});

onTrace("keys move through the steps and stop at the ends", SMALL, async (page) => {
  const last = (await page.$$(".step")).length;
  const moves = { ArrowLeft: 1, ArrowRight: 2, j: 3, ArrowUp: 2, End: last, ArrowDown: last, Home: 1 };
  for (const [key, wanted] of Object.entries(moves)) {
    await press(page, /** @type {"j"} */ (key));
    assert.equal(await stepNumber(page), wanted, key);
  }
});

onTrace("Tab reaches every control with a visible focus, and moves on", SIX_TABLES, async (page) => {
  const focused = () =>
    page.evaluate(() => {
      const own = /** @type {HTMLElement} */ (document.activeElement);
      const isNew = !own.dataset.seen;
      own.dataset.seen = "yes";
      return { id: own.id, isNew, isShown: getComputedStyle(own).outlineStyle === "solid" };
    });
  const ids = [];
  for (let own = await focused(); own.id !== "price-1"; ids.push(own.id)) {
    await press(page, "Tab");
    own = await focused();
    assert(own.isNew && own.isShown, JSON.stringify([own, ids]));
  }
  for (const id of ["title", "filter", "steps", "tab-step", "tab-why", "order-1"]) assert(ids.includes(id), id);
  await press(page, "Enter");
  assert.match(await text(page, ".verdict"), /1.00 times as much/);
  assert.equal((await focused()).id, "price-1");
  await page.focus("#tab-why");
  await press(page, "ArrowRight", "ArrowRight");
  assert.equal(await tab(page), "Memo");
});

onTrace("each tab is readable at the width of a phone", SIX_TABLES, async (page) => {
  await page.setViewport({ width: 375, height: 667 });
  for (const key of /** @type {const} */ (["1", "2", "3", "4", "5"])) {
    await press(page, key);
    const sizes = await page.$$eval("#view .scroll", (panes) => ({
      overflow: document.documentElement.scrollWidth - innerWidth,
      isRoomy: panes.every((own) => own.clientWidth > 340 && own.clientHeight > 70),
    }));
    assert.deepEqual(sizes, { overflow: 0, isRoomy: true }, key);
  }
});

const links = tables.slice(1).map((table, at) => `${table}.ref = t${at >> 1}.id and ${table}.x > ${at}`);
onTrace(
  "a join of 17 tables shows every change on screen, and no two sets overlap",
  [...plain, `select min(t0.x) from ${tables.join(", ")} where ${links.join(" and ")}`],
  async (page) => {
    assert.match(await ask(page, "t0, t1"), /--join-order 't0, t1'/);
    const hidden = await page.$$eval(".step", (steps) =>
      steps.flatMap((step, at) => {
        /** @type {HTMLElement} */ (step).click();
        const top = document.querySelector(".after .focus")?.getBoundingClientRect().top ?? 0;
        return top < 0 || top > innerHeight || document.body.scrollWidth > innerWidth ? [at] : [];
      }),
    );
    assert.deepEqual(hidden, []);
    await click(page, "#tab-memo");
    await click(page, "#zoom-Fit");
    const boxes = await page.$$eval(".set", (all) => all.map((box) => box.getBoundingClientRect().toJSON()));
    assert(boxes.length >= 3 * tables.length - 2);
    for (const [at, a] of boxes.entries()) {
      assert(a.top >= 0 && a.bottom <= 850 && a.right <= 1400, `set ${at} is out of sight`);
      const earlier = boxes.slice(0, at);
      assert(earlier.every((b) => a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top));
    }
  },
);
