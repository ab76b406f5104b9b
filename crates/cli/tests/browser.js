// @ts-check
// Runs one scenario in headless Chromium: `node browser.js SCENARIO URL PATH...`, where URL is a Carbon's.
// It prints what it sees, and fails at the first thing that is wrong.
"use strict";

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { once } = require("node:events");
const http = require("node:http");
const path = require("node:path");

const modules = process.env.CARBON_BROWSER_MODULES ?? assert.fail("scripts/test sets CARBON_BROWSER_MODULES");
/** @type {import("playwright-core")} */
const { chromium } = require(path.join(modules, "playwright-core"));
const [scenario, carbon, ...paths] = process.argv.slice(2);

const WIDTHS = [1280, 375];

/** @typedef {import("playwright-core").Page} Page */

/** An app on another origin, which keeps a table's rows by slot and prints them at each change. @param {Page} page */
async function app(page) {
  const server = http.createServer((_, response) => response.end("<!doctype html><title>App</title>"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  await page.goto(`http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}/`);
  await page.addScriptTag({ path: path.join(modules, "graphql-ws/umd/graphql-ws.js") });
  await page.exposeFunction("report", console.log);
  await page.evaluate(async (url) => {
    const { graphqlWs, report } = /** @type {any} */ (window);
    const query = "{ carbonPosition }";
    const headers = { "content-type": "application/json" };
    const reply = await fetch(url, { method: "POST", headers, body: JSON.stringify({ query }) });
    const after = (await reply.json()).data.carbonPosition;
    await report("ready");

    const changes = graphqlWs.createClient({ url: url.replace("http", "ws") }).iterate({
      query: "subscription($after: BigInt) { it: sample_dex_ix_swap(after: $after) { kind slot rows { amount_in } } }",
      variables: { after },
    });
    const amounts = new Map();
    for await (const { data } of changes) {
      const { kind, slot, rows } = data.it;
      if (kind === "UNDO") amounts.delete(slot);
      else amounts.set(slot, rows[0].amount_in);
      await report(`${kind} ${slot}: ${[...amounts.values()]}`);
      if (slot === "4") break;
    }
  }, `${carbon}graphql`);
  server.close();
}

/** Each of `paths` fits both widths, and has no element that the chain wrote. @param {Page} page */
async function views(page) {
  for (const width of WIDTHS) {
    await page.setViewportSize({ width, height: 800 });
    for (const view of paths) {
      assert.equal((await page.goto(carbon + view))?.status(), 200, view);
      await page.$$eval("details", (all) => all.forEach((it) => it.setAttribute("open", "")));
      const pageWidth = await page.evaluate(() => document.documentElement.scrollWidth);
      assert.ok(pageWidth <= width, `${view} is ${pageWidth} wide, of ${width}`);
      assert.equal(await page.locator("main img, main script:not([src])").count(), 0, view);
      console.log(await page.innerText("main"));
    }
  }
}

/** Goes from the overview to a slot, and then runs a query, with no mouse. @param {Page} page */
async function keyboard(page) {
  /** @param {string} selector */
  const tabTo = async (selector) => {
    for (let presses = 0; !(await page.locator(`${selector}:focus`).count()); presses++) {
      assert.ok(presses < 50, `Tab does not reach ${selector}`);
      await page.keyboard.press("Tab");
    }
  };
  await page.goto(carbon);
  await tabTo("[name=q]");
  await page.keyboard.type("101\n");
  await page.waitForURL("**/?slot=101");
  await tabTo("[href='?playground']");
  await page.keyboard.press("Enter");
  await page.getByText("sample_dex_ix_swap: ").first().waitFor();
  await tabTo("#query");
  await page.keyboard.press("Control+A");
  await page.keyboard.type("{ sample_dex_ix_swap { totalCount } }");
  await page.keyboard.press("Control+Enter");
  await page.getByText("Done in").waitFor();
  console.log(await page.innerText("#reply"));
}

async function main() {
  const browser = await chromium.launch({
    executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    // Chromium has no sandbox for root.
    chromiumSandbox: process.getuid?.() !== 0,
    // No name resolves, so neither a page nor the browser itself can leave this machine.
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"],
  });
  try {
    const page = await browser.newPage();
    /** @type {string[]} */
    const problems = [];
    page.on("dialog", (dialog) => problems.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (line) => line.type() === "error" && problems.push(line.text()));
    page.on("request", (it) => new URL(it.url()).hostname !== "127.0.0.1" && problems.push(it.url()));
    const run = { app, views, keyboard }[scenario] ?? assert.fail(`there is no scenario ${scenario}`);
    await run(page);
    assert.deepEqual(problems, []);
  } finally {
    await browser.close();
  }
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
