// The page as a file and in a window: what it says of itself, small screens, saving, and text that is not to be trusted.
import { deepEqual, equal, match, ok } from "node:assert/strict";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { test } from "../harness.js";
import { flame, folded, perfJava, recording, writeScratch } from "../inputs.js";
import { during, shop, shopPage, SMALL, smallPage } from "./profiles.js";

test("the page says what it shows", async tab => {
  await tab.open(shopPage());
  deepEqual(await tab.texts("#about li, #caveats li"), [
    `${basename(shop())} · Shop (pid 4242, JDK 21.0.4) · on shop-7 · cpu-clock, in samples · 49 Hz · 2026-03-01 14:32:05 +0000 · for 10 s`,
    "lost by perf: 3.0% <b>",
  ]);
  deepEqual([await tab.page.title(), await tab.text("h1")], ["Shop · cpu-clock · 14:32:05", "Shop"]);
  await tab.open(smallPage());
  match(await tab.page.title(), /^\d+\.folded$/);
});

/** Runs in the browser. The texts that are cut off, sideways or by their own box. */
const cutOff = css => [...document.querySelectorAll(css)].filter(node => {
  const { left, right, width } = node.getBoundingClientRect();
  return node.checkVisibility() && (!width || left < 0 || right > innerWidth || node.scrollWidth > node.clientWidth + 1 || node.scrollHeight > node.clientHeight + 1);
}).map(node => node.textContent);

test("names and figures stay in a small window", async tab => {
  for (const path of [shopPage(), flame(shop(), "--base", shop())]) {
    await tab.open(path);
    for (const [width, height] of [[390, 800], [640, 360], [960, 600]]) {
      await tab.resize({ width, height });
      await tab.press("f", "ArrowUp", "ArrowUp");
      match(await tab.text("#status-figures"), /samples/);
      deepEqual(await tab.page.evaluate(cutOff, "#status span, .toolbar > *, main"), [], `${width} px`);
      ok((await tab.place("#graph")).height >= 140);
      await tab.press("m");
      deepEqual(await tab.page.evaluate(cutOff, ".name, td, th, main"), [], `${width} px`);
    }
  }
});

/** Runs in the browser. Whether the last letters of each element are in view. */
const showsEnds = css => [...document.querySelectorAll(css)].map(node => {
  const text = node.querySelector("bdi").firstChild, end = new Range(), box = node.getBoundingClientRect();
  end.setStart(text, Math.max(0, text.length - 12));
  end.setEnd(text, text.length);
  const { left, right } = end.getBoundingClientRect();
  return left >= Math.max(0, box.left) - 1 && right <= Math.min(innerWidth, box.right) + 1;
});

test("a narrow window keeps the breadcrumb's ends, the selected method, and the place of the buttons for matches", async tab => {
  const names = Array.from({ length: 8 }, (_, at) => `org.example.shop.internal.services.impl.AbstractTransactionalOrderService${at}.placeOrder${at}`);
  await tab.open(flame([`t;${names.join(";")} 100000`, ...names.map((name, at) => `t;B.b${at};${name} 1`)]));
  for (const width of [375, 600, 800, 1100]) {
    await tab.resize({ width, height: 800 });
    await tab.press("Escape", "Escape", ...Array(9).fill("ArrowUp"), "Enter");
    deepEqual(await tab.page.evaluate(showsEnds, "#crumbs li:first-child, #crumbs li:last-child, #status-name"), [true, true, true], `${width} px`);
    await tab.press("Escape");
    await tab.search("placeOrder");
    const places = new Set();
    for (let step = 0; step < 11; step++) {
      places.add(await tab.page.evaluate(() => {
        const button = document.getElementById("match-next"), { x, y, right } = button.getBoundingClientRect();
        button.click();
        return right <= innerWidth && `${x} ${y}`;
      }));
    }
    deepEqual([places.size, places.has(false), await tab.text("#match-position")], [1, false, "11 of 16"], `${width} px`);
  }
});

test("a copy that the browser saves opens", async tab => {
  await tab.open(shopPage());
  const layout = await tab.layout();
  await tab.press("m");
  await tab.open(writeScratch(".html", await tab.page.content()));
  await tab.until(() => document.getElementById("canvas")?.boxes !== undefined);
  deepEqual(await tab.layout(), layout);
  equal((await tab.texts("h1")).length, 1);
});

test("a damaged page says so", async tab => {
  await tab.open(writeScratch(".html", readFileSync(smallPage(), "utf8").replace(/(octet-stream">)..../, "$1")));
  match(await tab.text(".message"), /^This page is damaged/);
  tab.errors.length = 0;
});

const MARKUP = [
  "</script><script>alert(1)</script>", "<!--<script>", "<img src=x onerror=alert(1)>", "\"'&amp\\u0041`${x}`", "/*SCRIPT*/", "__proto__",
  "Größe.計算🚀", "with some spaces", "all",
];

test("names that look like markup stay text", async tab => {
  await tab.open(flame([`${MARKUP.join(";")} 1`]));
  deepEqual(await tab.labels(), ["all", ...MARKUP]);
  equal((await tab.tooltip(MARKUP[2]))[0], MARKUP[2]);
  await tab.press("m");
  deepEqual((await tab.texts("#method-table .name")).sort(), [...MARKUP].sort());
  await tab.click("#method-table .name", "onerror");
  equal(await tab.text("#method-name"), MARKUP[2]);
  deepEqual(await tab.rows("#callers"), ["<!--<script> 1 100.00%"]);
  await tab.click("#show-callers");
  equal((await tab.texts("#crumbs li"))[1], `callers of ${MARKUP[2]}`);
  equal(await tab.page.evaluate(() => document.querySelectorAll("img, script").length), 5);
});

test("threads, JVMs, caveats, options and searches that look like markup stay text", async tab => {
  const [text] = MARKUP, samples = during(0, 1, { thread: text, stack: ["A.a"] });
  const path = recording({ length: 1000, jvms: [{ pid: 7, main: text, jdk: text }], caveats: [text], samples });
  await tab.open(flame(path, "--thread", `${text}|alert`), { hash: `#search=${encodeURIComponent(text)}` });
  await tab.openThreads();
  deepEqual((await tab.texts("#about li, #caveats li, .choice label")).map(line => line.split(text).length - 1), [2, 1, 1, 1]);
  equal(await tab.text("#matched"), "Matched 100.00% (100 of 100)");
  equal(await tab.page.evaluate(() => document.scripts.length), 5);
});

test("the page's policy forbids requests", async tab => {
  await tab.open(smallPage());
  match(await tab.page.evaluate(() => document.querySelector("meta[http-equiv=Content-Security-Policy]").content), /^default-src 'none';/);
});

test("speedscope imports the folded output", async tab => {
  // This is how speedscope's own command hands it a file.
  const base64 = btoa(perfJava("flame", "-i", folded(SMALL), "-o", "-"));
  const loader = writeScratch(".js", `speedscope.loadFileFromBase64("small.folded", "${base64}")`);
  // It draws with WebGL, which Firefox lacks without a display.
  if (tab.browserName !== "chromium") return;
  await tab.page.goto(`${new URL("../node_modules/speedscope/dist/release/index.html", import.meta.url)}#localProfilePath=${loader}`);
  await tab.until(() => document.title.startsWith("small.folded"));
  await tab.press("3");
  await tab.shows("tr");
  const figures = async name => (await tab.texts("tr")).find(row => row.includes(name)).replace(name, "");
  equal(await figures("Text.scan"), "50 (50%)50 (50%)");
  equal(await figures("App.walk"), "25 (25%)5 (5.0%)");
});
