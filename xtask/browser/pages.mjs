// Tests the pages in Chromium. `cargo xtask test-pages` prepares the history and the ledger.

import assert from "node:assert/strict";
import process from "node:process";
import { chromium } from "playwright-core";

const [executablePath, serverUrl, outputDirectory] = process.argv.slice(2);
const { origin } = new URL(serverUrl);
const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking"] });
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
page.setDefaultTimeout(20_000);

/**
 * External requests, console messages and dialogs, none of which is expected.
 * @type {string[]}
 */
const unexpectedEvents = [];
page.on("request", (request) => /^(file|data):/.test(request.url()) || request.url().startsWith(origin) || unexpectedEvents.push(request.url()));
page.on("console", (message) => unexpectedEvents.push(message.text()));
page.on("dialog", (dialog) => unexpectedEvents.push(dialog.message()));

/**
 * Asserts that the page fits a narrow dark viewport and a wide light one, and saves a screenshot of each.
 * @param {string} name
 */
async function checkLayout(name) {
  const backgrounds = new Set();
  for (const [colorScheme, width] of /** @type {const} */ ([["dark", 380], ["light", 1280]])) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    assert.ok(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"), `${name} overflows a viewport of ${width} px`);
    backgrounds.add(await page.evaluate("getComputedStyle(document.body).backgroundColor"));
    await page.screenshot({ path: `${outputDirectory}/${name}-${colorScheme}.png` });
  }
  assert.equal(backgrounds.size, 2);
  assert.equal(await page.locator("script, img").count(), 0);
}

/**
 * Activates the first link named `name` with the keyboard.
 * @param {string} name
 */
async function followLink(name) {
  await page.getByRole("link", { name }).first().press("Enter");
  await page.waitForLoadState();
}

await page.goto(`${serverUrl}&period=all`);
assert.equal(page.url(), `${origin}/?period=all`);
await page.getByText("$19.58").waitFor();
await checkLayout("overview");

await page.locator(".row-link").first().click();
await page.getByRole("link", { name: "308,052" }).click();
await page.locator("tr:target").getByText("308,052").waitFor();
await page.evaluate("scrollTo(0, 0)");
await checkLayout("scan");

await followLink("Findings");
await checkLayout("findings");
assert.equal(await page.locator("tbody tr").count(), 100);
await followLink("Load more");
await page.locator("tbody tr").nth(100).waitFor();
await page.getByLabel("Search").fill("ONERROR img");
await page.getByLabel("Search").press("Enter");
await page.waitForURL(/search=ONERROR/);
assert.match(await page.locator("tbody").innerText(), /^<img src=x onerror=alert\(1\)>/);

await followLink("Findings");
await followLink("The pre-push hook");
await page.locator("aside:focus").getByText("3 items").waitFor();
await checkLayout("drawer");

await followLink("shop@checkout/retry");
await page.getByText("reported 2 times").waitFor();
assert.ok(await page.getByText("What would help").first().isHidden());
await page.locator("summary").first().press("Enter");
await page.getByText("What would help").first().waitFor();
await checkLayout("item");

await followLink("Open the session");
await page.getByText("The problem began").waitFor();
await checkLayout("session");

await followLink("Pins");
await page.getByText("sessions rebuilt their cache").first().waitFor();
await checkLayout("pins");

for (const file of process.argv.slice(5)) {
  await page.goto(`file://${outputDirectory}/${file}.html`);
  await checkLayout(file);
}
await browser.close();
assert.deepEqual(unexpectedEvents, []);
