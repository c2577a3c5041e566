// Opens traces that the command line writes, from files, in headless Chromium and Firefox.
// RULEPLAN names the program.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

/** @typedef {import("puppeteer-core").Page} Page */

const program = process.env.RULEPLAN ?? "ruleplan";
const scratch = mkdtempSync(join(tmpdir(), "ruleplan-viewer-"));

/** @param {string[]} names */
function onPath(...names) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  assert(found, `${names[0]} is not on PATH`);
  return found;
}

const browsers = {
  Chromium: await puppeteer.launch({
    executablePath: onPath("chromium"),
    // Chromium does not start as root with its sandbox.
    args: ["--disable-gpu", "--disable-quic", "--disable-component-update"].concat(
      process.getuid?.() === 0 ? ["--no-sandbox"] : [],
    ),
    timeout: 120_000,
  }),
  Firefox: await puppeteer.launch({
    browser: "firefox",
    executablePath: onPath("firefox-esr", "firefox"),
    timeout: 120_000,
  }),
};
after(async () => {
  for (const browser of Object.values(browsers)) await browser.close();
  rmSync(scratch, { recursive: true });
});

/** A folder with these files. @param {string} name @param {Record<string, string>} files */
export function folder(name, files) {
  const path = join(scratch, name);
  mkdirSync(path);
  for (const [file, content] of Object.entries(files)) writeFileSync(join(path, file), content);
  return path;
}

/** What `explain` prints. @param {string[]} args */
export const explain = (args) => execFileSync(program, ["explain", ...args], { encoding: "utf8" });

let traces = 0;

/**
 * A test in each browser, on the trace that `explain` writes for `args`. The page may neither fail, nor ask for
 * anything.
 * @param {string} name @param {string[]} args @param {(page: Page) => Promise<void>} check
 */
export function onTrace(name, args, check) {
  const file = join(scratch, `${traces++}.html`);
  const url = pathToFileURL(file).href;
  for (const [kind, browser] of Object.entries(browsers)) {
    test(`${kind}: ${name}`, async () => {
      if (!existsSync(file)) explain(["--trace", file, ...args]);
      const page = await browser.newPage();
      await page.setViewport({ width: 1400, height: 850 });
      /** @type {string[]} */
      const problems = [];
      page.on("pageerror", (error) => problems.push(String(error)));
      page.on("console", (message) => problems.push(message.text()));
      // Firefox loads a font of its own from a data URL.
      const isOwn = (/** @type {string} */ asked) => asked.startsWith(url) || asked.startsWith("data:font/");
      page.on("request", (request) => !isOwn(request.url()) && problems.push(request.url()));
      try {
        await page.goto(url);
        await check(page);
        assert.deepEqual(problems, []);
      } finally {
        await page.close();
      }
    });
  }
}

/** The text of each match, as it is laid out. @param {Page} page @param {string} selector */
export const texts = (page, selector) =>
  // biome-ignore lint/performance/useDomNodeTextContent: collapsed spaces show only in the layout.
  page.$$eval(selector, (all) => all.map((own) => /** @type {HTMLElement} */ (own).innerText || own.textContent));

/** @param {Page} page @param {string} selector */
export const text = async (page, selector) => (await texts(page, selector)).join("\n");

/** Clicks the first match that has some text. @param {Page} page @param {string} selector @param {string} part */
export async function click(page, selector, part = "") {
  const at = (await texts(page, selector)).findIndex((own) => own.includes(part));
  assert(at >= 0, `no ${selector} has ${part}`);
  await (await page.$$(selector))[at].click();
  await settled(page);
}

/** Waits until a change of the URL has been drawn. @param {Page} page */
export const settled = (page) => page.evaluate(() => new Promise((done) => setTimeout(done, 50)));

/** @param {Page} page @param {...import("puppeteer-core").KeyInput} keys */
export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}
