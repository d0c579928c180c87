// Runs tests in Chromium on pages that the tool makes, and prints TAP.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const WAIT_MS = 30_000;
const TEST_MS = 90_000;
const tool = resolve(process.env.BUILD, "perf-java");
const directory = mkdtempSync(join(tmpdir(), "perf-java-page-"));
const tests = [];
let fileCount = 0;

export function test(name, body) {
  tests.push({ name, body });
}

export function writeScratch(suffix, text) {
  const path = join(directory, `${++fileCount}${suffix}`);
  writeFileSync(path, text);
  return path;
}

/** Runs `perf-java flame` on folded lines, and returns the output's path. */
export function flame(lines, { base, suffix = ".html" } = {}) {
  const folded = stacks => writeScratch(".folded", stacks.map(line => `${line}\n`).join(""));
  const output = join(directory, `${++fileCount}${suffix}`);
  execFileSync(tool, ["flame", "-i", folded(lines), ...base ? ["--base", folded(base)] : [], "-o", output], { timeout: WAIT_MS, stdio: "pipe" });
  return output;
}

/** Records a class of tests/java from its start, and returns the page's path. */
export function flameOfJava(options, ...command) {
  const java = process.env.TEST_JDK ? join(process.env.TEST_JDK, "bin/java") : "java", output = join(directory, `${++fileCount}.html`);
  execFileSync(tool, ["flame", ...options, "-o", output, "--", java, "-cp", resolve(process.env.BUILD, "tests/classes"), ...command],
    { cwd: directory, timeout: WAIT_MS, stdio: "pipe" });
  return output;
}

/** Runs in the browser. Keeps the boxes of the latest drawing, so that tests see what a user sees. */
function recordDrawing() {
  const context = CanvasRenderingContext2D.prototype, { scale, fillRect, fillText } = context;
  window.boxes = [];
  context.scale = function (...args) {
    window.boxes = [];
    scale.apply(this, args);
  };
  context.fillRect = function (x, y, width, height) {
    window.boxes.push({ x, y, width, colour: this.fillStyle });
    fillRect.call(this, x, y, width, height);
  };
  context.fillText = function (label, ...args) {
    Object.assign(window.boxes.at(-1) ?? {}, { label });
    fillText.call(this, label, ...args);
  };
}

/** A browser tab, which notes errors and requests. */
class Tab {
  constructor(page) {
    this.page = page;
    this.errors = [];
    this.requests = [];
    this.opened = [];
    page.setDefaultTimeout(WAIT_MS);
    page.on("pageerror", error => this.errors.push(error.message));
    page.on("console", message => message.type() === "error" && this.errors.push(message.text()));
    page.on("dialog", dialog => this.errors.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
    page.on("request", request => this.requests.push(request.url()));
  }

  async open(path) {
    this.opened.push(pathToFileURL(path).href);
    await this.page.goto(this.opened.at(-1));
  }

  text(selector) {
    return this.page.textContent(selector);
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** Playwright's waitForFunction polls with eval, which the page's policy forbids. */
  async until(condition, argument) {
    for (const deadline = Date.now() + WAIT_MS; !await this.page.evaluate(condition, argument); await sleep(20))
      assert.ok(Date.now() < deadline, `timed out waiting for ${condition}`);
  }

  async resize(width) {
    const before = await this.page.$eval("#canvas", canvas => canvas.width);
    await this.page.setViewportSize({ width, height: 600 });
    await this.until(old => document.getElementById("canvas").width !== old, before);
  }

  /** Waits for the drawing that a scroll causes. */
  boxes() {
    return this.page.evaluate(() => new Promise(done => requestAnimationFrame(() => setTimeout(() => done(window.boxes)))));
  }

  /** "label left+width" for each labelled box, in percent of the graph's width, from the root outwards. */
  async layout() {
    const boxes = await this.boxes(), { width: whole } = await this.page.locator("#canvas").boundingBox();
    const percent = pixels => Math.round(100 * pixels / whole);
    return boxes.filter(box => box.label).map(({ label, x, width }) => `${label} ${percent(x)}+${percent(width)}`);
  }

  async colours() {
    return Object.fromEntries((await this.boxes()).map(box => [box.label, box.colour]));
  }

  async hover(label) {
    const box = (await this.boxes()).find(box => box.label === label), canvas = await this.page.locator("#canvas").boundingBox();
    assert.ok(box, `${label} is not drawn`);
    await this.page.mouse.move(canvas.x + box.x + box.width / 2, canvas.y + box.y + 8);
  }

  async click(label) {
    await this.hover(label);
    await this.page.mouse.down();
    await this.page.mouse.up();
  }

  async tooltip(label) {
    await this.hover(label);
    return this.page.locator("#tooltip:visible div").allTextContents();
  }

  async search(pattern) {
    await this.page.fill("#search", pattern);
    return this.text("#matched");
  }

  rows(table) {
    return this.page.$$eval(`${table} tbody tr`, rows => rows.map(row => Array.from(row.cells, cell => cell.textContent).join(" ")));
  }
}

async function runTest(browser, body) {
  const context = await browser.newContext({ viewport: { width: 1200, height: 600 }, offline: true });
  let timer;
  try {
    await context.addInitScript(recordDrawing);
    const tab = new Tab(await context.newPage());
    await Promise.race([body(tab), new Promise((_, reject) => { timer = setTimeout(reject, TEST_MS, new Error("timed out")); })]);
    assert.deepEqual(tab.errors, []);
    // A page of ours may request nothing but itself; any other, nothing but files.
    assert.deepEqual(tab.requests.filter(url => tab.opened.length ? !tab.opened.includes(url) : !url.startsWith("file:")), []);
  } finally {
    clearTimeout(timer);
    await context.close();
  }
}

export async function runTests() {
  console.log(`1..${tests.length}`);
  let browser;
  try {
    browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-quic"], timeout: WAIT_MS });
    for (const [index, { name, body }] of tests.entries()) {
      try {
        await runTest(browser, body);
        console.log(`ok ${index + 1} page: ${name}`);
      } catch (error) {
        console.log(`not ok ${index + 1} page: ${name}\n${String(error.stack).replace(/^/gm, "# ")}`);
        process.exitCode = 1;
      }
    }
  } finally {
    await browser?.close();
    rmSync(directory, { recursive: true });
  }
}
