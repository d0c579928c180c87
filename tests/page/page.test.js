// The flame graph page, as a user meets it. The harness also fails any test that logs an error or makes a request.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { flame, flameOfJava, runTests, test, writeScratch } from "./harness.js";

const { deepEqual, equal, ok } = assert;

// 100 samples, so that counts are also percentages.
const SMALL = [
  "main;App.run_[j];App.parse_[j];Text.scan_[i] 30",
  "main;App.run_[j];App.parse_[1] 6",
  "main;App.run_[j];App.parse_[0] 4",
  "main;App.run_[j];App.walk_[j];App.walk_[j];Text.scan_[i] 20",
  "main;App.run_[j];App.walk_[j] 5",
  "main;App.run_[j];Log.flush_[0];write;vfs_write_[k] 15",
  "gc;Heap::collect 20",
];
const SMALL_LAYOUT = [
  "all 0+100", "gc 0+20", "main 20+80", "Heap::collect 0+20", "App.run 20+80", "App.parse 20+40", "App.walk 60+25", "Log.flush 85+15",
  "Text.scan 20+30", "App.walk 60+20", "write 85+15", "Text.scan 60+20", "vfs_write 85+15",
];
const BEFORE = ["t;A.same 50", "t;A.grown 20", "t;A.shrunk 80", "t;A.gone 50"];
const AFTER = ["t;A.same 25", "t;A.grown 40", "t;A.shrunk 20", "t;A.new 15"];

test("frames are as wide as their samples, with the root at the bottom", async tab => {
  await tab.open(flame(SMALL));
  deepEqual(await tab.layout(), SMALL_LAYOUT);
  const [all, gc] = await tab.boxes();
  equal(all.y - gc.y, 18);
  equal(await tab.text("#summary"), "100 samples");
  await tab.resize(1000);
  deepEqual(await tab.layout(), SMALL_LAYOUT);
});

test("a click zooms, and the button resets", async tab => {
  await tab.open(flame(SMALL));
  await tab.click("App.parse");
  deepEqual(await tab.layout(), ["all 0+100", "main 0+100", "App.run 0+100", "App.parse 0+100", "Text.scan 0+75"]);
  await tab.page.click("#reset");
  deepEqual(await tab.layout(), SMALL_LAYOUT);
});

test("each kind has its colour, in both schemes", async tab => {
  await tab.open(flame([...SMALL, "x;Mostly.java_[j] 4", "x;Mostly.java_[1] 4", "x;Mostly.java_[i] 6"]));
  const colours = await tab.colours();
  deepEqual(["App.parse", "Text.scan", "Log.flush", "write", "Heap::collect", "vfs_write", "Mostly.java"].map(name => colours[name]),
    ["#86d07f", "#86d5d8", "#c0b2f0", "#f2948b", "#ecd56f", "#f6ac5c", "#86d07f"]);
  deepEqual(await tab.page.locator("#legend li").allTextContents(),
    ["Java", "Inlined", "Interpreted", "Native", "JVM", "Kernel", "Thread or other", "Search match"]);
  await tab.page.emulateMedia({ colorScheme: "dark" });
  await tab.until(() => window.boxes[0].colour === "#49515d");
  equal((await tab.colours())["App.parse"], "#35783d");
});

test("the tooltip gives the name, samples, share and mix", async tab => {
  await tab.open(flame(SMALL));
  deepEqual(await tab.tooltip("App.parse"), ["App.parse", "40 samples, 40.00%", "compiled 75.0%, C1 15.0%, interpreted 10.0%"]);
  deepEqual(await tab.tooltip("vfs_write"), ["vfs_write", "15 samples, 15.00%", "kernel"]);
});

test("counts may be fractional", async tab => {
  await tab.open(flame(["t;A.a 0.5", "t;A.b 1.5"]));
  deepEqual(await tab.tooltip("A.a"), ["A.a", "0.5 samples, 25.00%", "compiled"]);
});

test("search counts nested matches once, and reports a bad pattern", async tab => {
  await tab.open(flame(SMALL));
  equal(await tab.search("walk|scan"), "Matched 55.00% (55 of 100)");
  const colours = await tab.colours();
  deepEqual([colours["App.walk"], colours["App.run"]], ["#f56ee6", "#86d07f"]);
  equal(await tab.search("^app"), "Matched 80.00% (80 of 100)");
  equal(await tab.search("^APP"), "No match");
  equal(await tab.search("^all$"), "No match");
  equal(await tab.search("walk("), "Invalid regular expression");
  equal(await tab.page.getAttribute("#search", "aria-invalid"), "true");
  equal(await tab.search(""), "");
});

test("the reversed view merges leaves, and shows their callers", async tab => {
  await tab.open(flame(SMALL));
  // Wide enough for the label of a frame of 5%, in any font.
  await tab.resize(1800);
  await tab.page.click("#show-reversed");
  deepEqual((await tab.layout()).slice(0, 8), [
    "all 0+100", "Text.scan 0+50", "Heap::collect 50+20", "vfs_write 70+15", "App.parse 85+10", "App.walk 95+5", "App.parse 0+30", "App.walk 30+20",
  ]);
  await tab.click("vfs_write");
  deepEqual(await tab.layout(), ["all", "vfs_write", "write", "Log.flush", "App.run", "main"].map(name => `${name} 0+100`));
  await tab.press("ArrowDown");
  equal(await tab.text("#status"), "write · 15 samples, 15.00% · native");
});

test("the table sorts, follows the search, and counts recursion once", async tab => {
  await tab.open(flame(SMALL));
  await tab.page.click("#show-methods");
  deepEqual((await tab.rows("#method-table")).slice(0, 2), ["Text.scan 50 50.00% 50 50.00%", "Heap::collect 20 20.00% 20 20.00%"]);
  await tab.search("App");
  const byTotal = ["App.run 0 0.00% 80 80.00%", "App.parse 10 10.00% 40 40.00%", "App.walk 5 5.00% 25 25.00%"];
  await tab.page.click("#method-table th:nth-child(4)");
  deepEqual(await tab.rows("#method-table"), byTotal);
  await tab.page.click("#method-table th:nth-child(4)");
  deepEqual(await tab.rows("#method-table"), [byTotal[2], byTotal[1], byTotal[0]]);
  await tab.page.click("#method-table th:nth-child(1)");
  deepEqual(await tab.rows("#method-table"), [byTotal[1], byTotal[0], byTotal[2]]);
});

test("choosing a method shows its callers and callees", async tab => {
  await tab.open(flame(SMALL));
  await tab.press("m");
  await tab.page.click("#method-table >> text=App.walk");
  deepEqual(await tab.rows("#callers"), ["App.run 25 25.00%", "App.walk 20 20.00%"]);
  deepEqual(await tab.rows("#callees"), ["App.walk 20 20.00%", "Text.scan 20 20.00%"]);
  await tab.page.click("#callees >> text=Text.scan");
  deepEqual(await tab.rows("#callers"), ["App.parse 30 30.00%", "App.walk 20 20.00%"]);
  deepEqual(await tab.rows("#callees"), []);
});

test("keys move, zoom, search and switch views", async tab => {
  await tab.open(flame(SMALL));
  const selectedAfter = async (...keys) => {
    await tab.press(...keys);
    return (await tab.text("#status[aria-live]")).split(" · ")[0];
  };
  equal(await selectedAfter("ArrowUp", "ArrowUp"), "App.run");
  equal(await selectedAfter("ArrowLeft", "ArrowLeft"), "Heap::collect");
  equal(await selectedAfter("ArrowRight", "ArrowUp", "ArrowRight", "Enter"), "App.walk");
  deepEqual((await tab.layout()).slice(3), ["App.walk 0+100", "App.walk 0+80", "Text.scan 0+80"]);
  equal(await selectedAfter("Backspace", "ArrowDown"), "main");
  await tab.press("/", "f", "l", "Enter");
  equal(await tab.text("#matched"), "Matched 15.00% (15 of 100)");
  await tab.press("Escape");
  deepEqual(await tab.layout(), SMALL_LAYOUT);
  equal(await tab.text("#matched"), "");
  equal(await selectedAfter("r", "ArrowDown"), "Text.scan");
  equal(await selectedAfter("m", "ArrowDown", "Enter"), "Heap::collect");
  await tab.press("f");
  deepEqual(await tab.layout(), SMALL_LAYOUT);
});

test("frames too thin to draw are skipped, but keys reach them", async tab => {
  await tab.open(flame(["t;A.a 50000", "t;A.b 1", "t;A.c 50000"]));
  equal((await tab.boxes()).length, 4);
  await tab.press("ArrowUp", "ArrowUp", "Shift+ArrowRight", "Enter");
  deepEqual(await tab.layout(), ["all 0+100", "t 0+100", "A.b 0+100"]);
});

test("a differential graph compares shares, in red and blue", async tab => {
  await tab.open(flame(AFTER, { base: BEFORE }));
  const colours = await tab.colours();
  deepEqual(["A.new", "A.grown", "A.same", "A.shrunk"].map(name => colours[name]), ["#f4665c", "#f0867f", "#e3e5e9", "#a0c0ef"]);
  deepEqual(await tab.page.locator("#legend li").allTextContents(), ["Grown or new", "Same share", "Shrunk or gone", "Search match"]);
  deepEqual(await tab.tooltip("A.grown"),
    ["A.grown", "Before: 20 samples, 10.00%", "After: 40 samples, 40.00%", "Change: +30.00% of all samples (×4.00)", "compiled"]);
  equal(await tab.search("gone|new"), "Matched 25.00% before, 15.00% after");
  await tab.press("Enter", "m");
  deepEqual(await tab.rows("#method-table"),
    ["A.new 0.00% 15.00% +15.00% 0.00% 15.00% +15.00%", "A.gone 25.00% 0.00% −25.00% 25.00% 0.00% −25.00%"]);
});

test("the base's widths show the stacks that vanished", async tab => {
  await tab.open(flame(AFTER, { base: BEFORE }));
  const after = ["A.grown 0+40", "A.new 40+15", "A.same 55+25", "A.shrunk 80+20"];
  deepEqual((await tab.layout()).slice(2), after);
  await tab.page.click("#widths-before");
  deepEqual((await tab.layout()).slice(2), ["A.gone 0+25", "A.grown 25+10", "A.same 35+25", "A.shrunk 60+40"]);
  equal((await tab.colours())["A.gone"], "#5c9bf5");
  await tab.click("A.gone");
  await tab.press("b");
  deepEqual((await tab.layout()).slice(2), after);
});

test("wall: waits have their colours, and idle threads can be hidden, but not blocked ones", async tab => {
  await tab.open(flameOfJava(["-e", "wall"], "Waits", "3"));
  assert.match(await tab.text("#summary"), /^wall: [\d.]+ (s|min)$/);
  await Promise.all([tab.page.waitForEvent("load"), tab.page.click("#hide-idle")]);
  await tab.page.setViewportSize({ width: 4000, height: 900 });
  await tab.until(() => document.getElementById("canvas").width > 3000);
  const colours = await tab.colours();
  deepEqual(["Waits.inventory", "Waits.ledger", "Waits$Stock", "Waits.backend", "Waits.nap", "Waits.idle"].map(name => colours[name]),
    ["#f2789f", "#f2789f", "#e3c39d", "#b4cdec", "#b4cdec", undefined]);
});

test("hostile names stay text", async tab => {
  const names = [
    "</script><script>alert(1)</script>", "<!--<script>", "<img src=x onerror=alert(1)>", "\"'&amp\\u0041`${x}`", "/*SCRIPT*/", "__proto__",
    "Größe.計算🚀", "with some spaces", "all",
  ];
  await tab.open(flame([`${names.join(";")} 1`]));
  deepEqual(await tab.layout(), ["all", ...names].map(name => `${name} 0+100`));
  equal((await tab.tooltip(names[2]))[0], names[2]);
  await tab.press("m");
  deepEqual((await tab.page.locator("#method-table tbody button").allTextContents()).sort(), [...names].sort());
  await tab.page.click("#method-table tbody >> text=onerror");
  equal(await tab.text("#method-name"), names[2]);
  deepEqual(await tab.rows("#callers"), ["<!--<script> 1 100.00%"]);
  equal(await tab.page.locator("img, script").count(), 1);
});

test("a long name loses its package, then its end", async tab => {
  await tab.open(flame([`t;${"deep.".repeat(40)}Short.run 1`, `t;names.Long${"x".repeat(30_000)}End.run 1`]));
  const labels = (await tab.boxes()).map(box => box.label);
  equal(labels[2], "Short.run");
  assert.match(labels[3], /^Longx{50,150}…$/);
  await tab.press("m", "ArrowDown", "Enter");
  const overflows = await tab.page.$$eval("td:first-child", cells => cells.map(cell => cell.scrollWidth > cell.clientWidth));
  deepEqual(overflows, [false, false, false, false]);
  equal(await tab.page.evaluate(() => document.documentElement.scrollWidth), 1200);
});

test("the page's policy forbids requests", async tab => {
  await tab.open(flame(SMALL));
  assert.match(await tab.page.getAttribute("meta[http-equiv=Content-Security-Policy]", "content"), /^default-src 'none';/);
  deepEqual(tab.requests, tab.opened);
});

test("an empty profile shows a message", async tab => {
  // The tool refuses to write a page without samples, so this takes them out of one.
  const html = readFileSync(flame(SMALL), "utf8").replace(/"nodes":\[[^\]]*\]/, '"nodes":[1]');
  await tab.open(writeScratch(".html", html));
  equal(await tab.text("#empty:visible"), "This profile has no samples.");
  equal(await tab.page.isVisible("#profile"), false);
});

test("a stack 5,000 deep scrolls, and only the rows in view are drawn", async tab => {
  await tab.open(flame([`${Array.from({ length: 5000 }, (_, depth) => `D.f${depth}`).join(";")} 1`]));
  for (const [key, distance, last] of [["f", -1e6, "D.f4999"], ["r", 1e6, "D.f0"]]) {
    await tab.press(key);
    await tab.page.$eval("#scroller", (scroller, top) => scroller.scrollTo({ top }), distance);
    const boxes = await tab.boxes();
    equal(boxes.at(-1).label, last);
    ok(boxes.length < 30, `${boxes.length} boxes`);
    ok(await tab.page.$eval("#canvas", canvas => canvas.height < 600));
  }
});

test("100,000 stacks give exact figures for little work", async tab => {
  // The digits of a stack's number make it distinct, and the 12 frames after them make 1.3 million nodes.
  const stacks = Array.from({ length: 100_000 }, (_, stack) => {
    const digits = Array.from(String(stack).padStart(5, "0"), (digit, level) => `L${level}.m${digit}`);
    return `t;${digits.join(";")};${"R.again;".repeat(11)}Leaf.m${stack % 1000} 1`;
  });
  await tab.open(flame(stacks));
  equal(await tab.text("#summary"), "100,000 samples");
  equal((await tab.boxes()).length, 2 + 10 + 100 + 1000);
  equal(await tab.search("again"), "Matched 100.00% (100,000 of 100,000)");
  equal(await tab.search("L0.m1|L4.m2"), "Matched 19.00% (19,000 of 100,000)");
  await tab.press("Escape", "ArrowUp", "ArrowUp", "ArrowUp", "ArrowUp", "ArrowUp", "Enter");
  equal(await tab.text("#status"), "L3.m0 · 10 samples, 0.01% · compiled");
  equal((await tab.boxes()).length, 6 + 10 * 13);
  await tab.press("r", "ArrowDown");
  equal(await tab.text("#status"), "Leaf.m0 · 100 samples, 0.10% · compiled");
  equal((await tab.boxes()).length, 1 + 1000 * 15);
  await tab.press("m");
  equal((await tab.rows("#method-table")).length, 300);
  equal(await tab.text("#method-table caption"), "The first 300 of 1,052.");
  await tab.search("again");
  deepEqual(await tab.rows("#method-table"), ["R.again 0 0.00% 100,000 100.00%"]);
});

test("speedscope imports the folded output", async tab => {
  const { page } = tab;
  // This is how speedscope's own command hands it a file.
  const folded = readFileSync(flame(SMALL, { suffix: ".folded" }), "base64");
  const loader = writeScratch(".js", `speedscope.loadFileFromBase64("small.folded", "${folded}")`);
  await page.goto(`${new URL("node_modules/speedscope/dist/release/index.html", import.meta.url)}#localProfilePath=${loader}`);
  await tab.until(() => document.title.startsWith("small.folded"));
  await page.getByText("Sandwich").click();
  const figures = async name => (await page.locator("tr", { hasText: name }).textContent()).replace(name, "");
  equal(await figures("Text.scan"), "50 (50%)50 (50%)");
  equal(await figures("App.walk"), "25 (25%)5 (5.0%)");
});

await runTests();
