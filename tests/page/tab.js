// A browser tab, worked and read as a user would.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { WAIT_MS } from "./browsers.js";

const SIZE = { width: 1200, height: 720 };

/** Runs in the browser. Keeps the boxes and texts of each canvas's latest drawing, and notes what the page's policy refuses. */
function spy() {
  const context = CanvasRenderingContext2D.prototype, { scale, fillRect, fillText } = context;
  context.scale = function (...args) {
    this.canvas.boxes = [];
    scale.apply(this, args);
  };
  context.fillRect = function (x, y, width, height) {
    this.canvas.boxes?.push({ x, y, width, height, colour: this.fillStyle });
    fillRect.call(this, x, y, width, height);
  };
  context.fillText = function (label, ...args) {
    Object.assign(this.canvas.boxes?.at(-1) ?? {}, { label });
    fillText.call(this, label, ...args);
  };
  addEventListener("securitypolicyviolation", event => console.error(`refused: ${event.blockedURI}`));
}

export class Tab {
  static async create(browser, browserName) {
    const tab = Object.assign(new Tab(), { page: await browser.newPage(), browserName, errors: [] }), { page, errors } = tab;
    page.setDefaultTimeout(WAIT_MS);
    page.on("pageerror", error => errors.push(error.message));
    page.on("console", message => message.type() === "error" && errors.push(message.text()));
    page.on("dialog", dialog => errors.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
    await page.evaluateOnNewDocument(spy);
    return tab;
  }

  /** Loads the file anew, even if it is the one that is open. */
  async open(path, { hash = "", size = SIZE } = {}) {
    if (String(Object.values(size)) !== String(Object.values(this.page.viewport() ?? {}))) await this.page.setViewport(size);
    this.loads = (this.loads ?? 0) + 1;
    await this.page.goto(`${pathToFileURL(path)}?${this.loads}${hash}`);
    await this.started();
  }

  started() {
    return this.shows("#app > *");
  }

  shows(selector) {
    return this.until(css => document.querySelector(css) !== null, selector);
  }

  async reload() {
    await this.page.reload();
    await this.started();
  }

  /** Back for -1, Forward for 1. */
  go(steps) {
    return this.page.evaluate(count => new Promise(done => {
      addEventListener("popstate", () => done(), { once: true });
      history.go(count);
    }), steps);
  }

  hash() {
    return this.page.evaluate(() => location.hash);
  }

  /** Puppeteer's waitForFunction polls with eval, which the page's policy forbids. */
  async until(condition, argument) {
    for (const deadline = Date.now() + WAIT_MS; !await this.page.evaluate(condition, argument); await sleep(10))
      assert.ok(Date.now() < deadline, `timed out waiting for ${condition}`);
  }

  async resize(size) {
    await this.page.setViewport(size);
    await this.until(width => innerWidth === width, size.width);
    await this.boxes();
  }

  /** Of the elements that are shown. */
  texts(selector) {
    return this.page.evaluate(css => [...document.querySelectorAll(css)].filter(node => node.checkVisibility()).map(node => node.textContent), selector);
  }

  async text(selector) {
    return (await this.texts(selector))[0];
  }

  rows(table) {
    return this.page.evaluate(css => [...document.querySelectorAll(`${css} tbody tr`)].filter(row => row.checkVisibility())
      .map(row => Array.from(row.cells, cell => cell.textContent).join(" ")), table);
  }

  /** Of the first element that is shown and has this text in it, once that is in view. */
  async place(selector, text = "") {
    const place = await this.page.evaluate((css, wanted) => {
      const found = [...document.querySelectorAll(css)].find(node => node.checkVisibility() && node.textContent.includes(wanted));
      found?.scrollIntoView({ block: "nearest" });
      return found?.getBoundingClientRect().toJSON();
    }, selector, text);
    assert.ok(place, `no ${selector} shows ${text}`);
    return place;
  }

  async click(selector, text, options) {
    const { x, y, width, height } = await this.place(selector, text);
    await this.page.mouse.click(x + width / 2, y + height / 2, options);
  }

  async drag(fromX, toX, y) {
    const { mouse } = this.page;
    await mouse.move(fromX, y);
    await mouse.down();
    await mouse.move(toX, y, { steps: 2 });
    await mouse.up();
  }

  /** A key may follow "Shift+". */
  async press(...keys) {
    const { keyboard } = this.page;
    for (const key of keys) {
      const plain = key.replace(/^Shift\+/, "");
      if (plain !== key) await keyboard.down("Shift");
      await keyboard.press(plain);
      if (plain !== key) await keyboard.up("Shift");
    }
  }

  /** As by pasting. */
  fill(selector, text) {
    return this.page.evaluate((css, value) => {
      const input = Object.assign(document.querySelector(css), { value });
      input.focus();
      for (const type of ["input", "change"]) input.dispatchEvent(new Event(type));
    }, selector, text);
  }

  async search(text) {
    await this.fill("#search", text);
    return await this.text("#matched") ?? "";
  }

  async selectRange(from, to) {
    await this.fill("#from", String(from));
    await this.fill("#to", String(to));
    await this.page.evaluate(() => document.activeElement.blur());
  }

  /** Waits for the drawing that a scroll or a resize causes. */
  boxes(canvas = "#canvas") {
    return this.page.evaluate(css => new Promise(done => requestAnimationFrame(() => setTimeout(() => done(document.querySelector(css).boxes)))), canvas);
  }

  async labels(canvas) {
    return (await this.boxes(canvas)).flatMap(box => box.label ?? []);
  }

  /** "label left+width" for each labelled box, in percent of the graph's width, from the root outwards. */
  async layout() {
    const boxes = await this.boxes(), { width: whole } = await this.place("#canvas");
    const percent = pixels => Math.round(100 * pixels / whole);
    return boxes.filter(box => box.label).map(({ label, x, width }) => `${label} ${percent(x)}+${percent(width)}`);
  }

  async colours() {
    return Object.fromEntries((await this.boxes()).map(box => [box.label, box.colour]));
  }

  async middleOf(label) {
    const box = (await this.boxes()).find(other => other.label === label), canvas = await this.place("#canvas");
    assert.ok(box, `${label} is not drawn`);
    return [Math.round(canvas.x + box.x + box.width / 2), Math.round(canvas.y + box.y + 8)];
  }

  async zoom(label) {
    await this.page.mouse.click(...await this.middleOf(label));
  }

  async tooltip(label) {
    await this.page.mouse.move(...await this.middleOf(label));
    return this.texts("#tooltip div");
  }

  async openThreads() {
    await this.click("#threads-label");
    await this.shows(".choice");
  }

  selectedText() {
    return this.page.evaluate(() => String(getSelection()).trim());
  }
}
