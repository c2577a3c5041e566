// Drives the viewer in headless Chromium, on traces that the command line writes.
// RULEPLAN names the program.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const program = process.env.RULEPLAN ?? "ruleplan";
const folders = (process.env.PATH ?? "").split(delimiter);
const executablePath = folders.map((folder) => join(folder, "chromium")).find(existsSync);
assert(executablePath, "chromium is not on PATH");

const browser = await chromium.launch({
  executablePath,
  // Chromium does not start as root with its sandbox.
  chromiumSandbox: process.getuid?.() !== 0,
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
});
const catalog = mkdtempSync(join(tmpdir(), "ruleplan-viewer-"));
after(async () => {
  await browser.close();
  rmSync(catalog, { recursive: true });
});

const MARKUP = "</script><img src=x onerror=alert(1)><!--";
const tables = Array.from({ length: 17 }, (_, at) => `t${at}`);
const schema = tables.map((table) => `create table ${table} (id int primary key, ref int, x int, "${MARKUP}" text);`);
writeFileSync(join(catalog, "schema.sql"), schema.join("\n"));

const SMALL = "select t0.x from t0 left join t1 on t0.ref = t1.ref where t0.x > 1 + 1";

/**
 * Runs `check` on the trace of a query. The page may neither fail, nor ask for anything.
 * @param {string} sql @param {(page: Page) => Promise<void>} check @param {string[]} options
 */
async function withTrace(sql, check, options = ["--disable", "order_joins"]) {
  const file = join(catalog, "trace.html");
  execFileSync(program, ["explain", "--catalog", catalog, "--trace", file, ...options, sql]);
  const page = await browser.newPage({ viewport: { width: 1400, height: 850 }, offline: true });
  const url = pathToFileURL(file).href;
  /** @type {string[]} */
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.url() !== url && problems.push(request.url()));
  await page.goto(url);
  await check(page);
  assert.deepEqual(problems, []);
  await page.close();
}

/** @param {Page} page @param {string} selector */
const texts = (page, selector) => page.locator(selector).allTextContents();

/** @param {Page} page */
const stepNumber = async (page) => Number.parseInt(await page.innerText(".about h2"), 10);

test("keys move through the steps and stop at the ends", () =>
  withTrace(SMALL, async (page) => {
    const last = await page.locator(".step").count();
    const moves = { ArrowLeft: 1, ArrowRight: 2, j: 3, ArrowUp: 2, End: last, ArrowDown: last, Home: 1 };
    for (const [key, wanted] of Object.entries(moves)) {
      await page.keyboard.press(key);
      assert.equal(await stepNumber(page), wanted, key);
    }
  }));

test("a filter leaves one rule's steps, with its source and what changed", () =>
  withTrace(SMALL, async (page) => {
    await page.selectOption("#filter", "fold_constant");
    assert.deepEqual(await texts(page, ".step > span"), ["fold_constant"]);
    assert.match(await page.innerText(".source"), /rewrite fold_constant/);
    assert.deepEqual(await texts(page, ".before .removed"), ["Filter t0.x > 1 + 1"]);
    assert.deepEqual(await texts(page, ".after .added"), ["Filter t0.x > 2"]);
  }));

test("the conditions that stayed are faded", () =>
  withTrace("select x from t0 where ref <> 7 and x > 1 + 1", async (page) => {
    await page.selectOption("#filter", "fold_constant");
    assert.deepEqual(await texts(page, ".after .stale"), [" t0.ref <> 7", " AND"]);
  }));

test("the memo follows the step, and shows subsets, costs and the winner", () =>
  withTrace(SMALL, async (page) => {
    await page.selectOption("#filter", "hash_join");
    await page.keyboard.press("2");
    assert.match(
      await page.innerText(".set[aria-pressed=true]"),
      /Join left[\s\S]*HashJoin[\s\S]*Enumerable\s+[\d,.]+/,
    );
    assert.match(await page.innerText(".member.fresh"), /HashJoin left/);
    assert.match(await page.locator(".member.chosen").last().innerText(), /HashJoin left/);
    await page.locator(".member.fresh button").last().click();
    assert.match(await page.innerText(".set[aria-pressed=true]"), /Scan t1/);
  }));

test("the final plan and the table of counts lead to a rule's steps", () =>
  withTrace(SMALL, async (page) => {
    await page.keyboard.press("3");
    await page.locator("tr", { hasText: "t0.x > 2" }).getByText("fold_constant").click();
    assert.match(await page.innerText(".about h2"), /fold_constant/);
    await page.keyboard.press("4");
    await page.getByRole("button", { name: "Firings" }).click();
    const firings = (await texts(page, "td:nth-child(5)")).map(Number);
    assert.deepEqual(
      firings,
      firings.toSorted((a, b) => b - a),
    );
    assert.deepEqual((await texts(page, "tr:has-text('table_scan') td")).slice(3, 5), ["2", "2"]);
  }));

test("names and literals stay text", () =>
  withTrace(`select "${MARKUP}" from t0 where "${MARKUP}" like '${MARKUP}'`, async (page) => {
    assert((await page.innerText("#title")).includes(MARKUP));
    for (const view of "123") {
      await page.keyboard.press(view);
      assert((await page.innerText("#view")).includes(MARKUP), view);
      assert.equal(await page.locator("img").count(), 0);
    }
  }));

test("a join of 17 tables shows every change on screen, and no two sets overlap", () => {
  const links = tables.slice(1).map((table, at) => `${table}.ref = t${at >> 1}.id and ${table}.x > ${at}`);
  return withTrace(
    `select min(t0.x) from ${tables.join(", ")} where ${links.join(" and ")}`,
    async (page) => {
      const hidden = await page.evaluate(() =>
        [...document.querySelectorAll(".step")].flatMap((step, at) => {
          /** @type {HTMLElement} */ (step).click();
          const top = document.querySelector(".after .focus")?.getBoundingClientRect().top ?? 0;
          return top < 0 || top > innerHeight || document.body.scrollWidth > innerWidth ? [at] : [];
        }),
      );
      assert.deepEqual(hidden, []);
      await page.keyboard.press("2");
      await page.getByText("Fit", { exact: true }).click();
      const boxes = await page.locator(".set").evaluateAll((all) => all.map((box) => box.getBoundingClientRect()));
      assert(boxes.length >= 3 * tables.length - 2);
      for (const [at, a] of boxes.entries()) {
        assert(a.top >= 0 && a.bottom <= 850 && a.right <= 1400, `set ${at} is out of sight`);
        assert(
          boxes
            .slice(0, at)
            .every((b) => a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top),
        );
      }
    },
    [],
  );
});
