// The flame graph and its reverse.
import { deepEqual, equal, match, ok } from "node:assert/strict";
import { test } from "../harness.js";
import { flame, once } from "../inputs.js";
import { chain, LAUNCHER, shopPage, SMALL, SMALL_LAYOUT, smallPage } from "./profiles.js";

const PARSE_LAYOUT = ["all 0+100", "main 0+100", "App.run 0+100", "App.parse 0+100", "Text.scan 0+75"];

test("frames are as wide as their samples, with the root at the bottom", async tab => {
  await tab.open(smallPage());
  deepEqual(await tab.layout(), SMALL_LAYOUT);
  const [all, gc] = await tab.boxes();
  equal(all.y - gc.y, 18);
  equal(await tab.text("#summary"), "100 counts");
  equal(await tab.text("#time"), undefined);
  await tab.resize({ width: 1000, height: 600 });
  deepEqual(await tab.layout(), SMALL_LAYOUT);
});

test("a click zooms, and the breadcrumb stays and leads back", async tab => {
  await tab.open(smallPage());
  await tab.zoom("App.parse");
  deepEqual(await tab.layout(), PARSE_LAYOUT);
  await tab.press("ArrowUp", "m");
  deepEqual(await tab.texts("#crumbs li"), ["all", "main", "App.run", "App.parse"]);
  await tab.press("f");
  await tab.click("#crumbs button", "main");
  deepEqual(await tab.texts("#crumbs li"), ["all", "main"]);
  await tab.click("#crumbs button", "all");
  deepEqual(await tab.layout(), SMALL_LAYOUT);
});

test("the zoom outlasts the reversed view and a search", async tab => {
  await tab.open(smallPage());
  await tab.zoom("App.parse");
  await tab.press("r");
  deepEqual((await tab.layout()).slice(0, 3), ["all 0+100", "Text.scan 0+75", "App.parse 75+25"]);
  await tab.press("f");
  deepEqual(await tab.layout(), PARSE_LAYOUT);
  await tab.press("/", "s", "Escape");
  equal(await tab.text("#matched"), undefined);
  deepEqual(await tab.layout(), PARSE_LAYOUT);
  await tab.press("Escape");
  deepEqual(await tab.layout(), SMALL_LAYOUT);
});

test("a zoom to the top row brings its callees into view", async tab => {
  await tab.open(flame([`${chain(100)} 1`]));
  const top = (await tab.labels()).at(-2), depth = Number(top.slice(3));
  await tab.zoom(top);
  const labels = await tab.labels();
  ok(labels.includes(top) && labels.includes(`D.f${depth + 20}`), labels.join());
});

test("each kind has its colour, in both schemes", async tab => {
  await tab.open(flame([...SMALL, "x;Mostly.java_[j] 4", "x;Mostly.java_[1] 4", "x;Mostly.java_[i] 6"]));
  const colours = await tab.colours();
  deepEqual(["App.parse", "Text.scan", "Log.flush", "write", "Heap::collect", "vfs_write", "Mostly.java"].map(name => colours[name]),
    ["#86d07f", "#86d5d8", "#c0b2f0", "#f2948b", "#ecd56f", "#f6ac5c", "#86d07f"]);
  deepEqual(await tab.texts("#legend li"), ["Java", "Inlined", "Interpreted", "Native", "JVM", "Kernel"]);
  // Puppeteer cannot change the scheme in Firefox.
  if (tab.browserName !== "chromium") return;
  await tab.page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
  await tab.until(() => document.getElementById("canvas").boxes[0].colour === "#49515d");
  equal((await tab.colours())["App.parse"], "#35783d");
  await tab.page.emulateMediaFeatures();
});

test("the tooltip gives the name, samples, share and mix", async tab => {
  await tab.open(smallPage());
  deepEqual(await tab.tooltip("App.parse"), ["App.parse", "40 counts, 40.00%", "compiled 75.0%, C1 15.0%, interpreted 10.0%"]);
  await tab.zoom("main");
  deepEqual(await tab.tooltip("vfs_write"), ["vfs_write", "15 counts, 15.00% of all (18.75% of the zoom)", "kernel"]);
});

test("counts may be fractional or huge, and a stack empty", async tab => {
  await tab.open(flame(["t;A.a 0.5", "t;A.b 1.5"]));
  deepEqual(await tab.tooltip("A.a"), ["A.a", "0.5 counts, 25.00%", "compiled"]);
  await tab.open(flame(["t;A.a 15000000000", " 5000000000"]));
  deepEqual(await tab.tooltip("A.a"), ["A.a", "15,000,000,000 counts, 75.00%", "compiled"]);
});

test("launcher frames are folded away, and switches leave only Java frames or merge the threads", async tab => {
  await tab.open(shopPage());
  deepEqual(await tab.layout(), [
    "all 0+100", "G1 Conc#0 0+10", "batch 10+10", "http-1 20+50", "http-2 70+30", "G1::mark 0+10", "Report.build 10+10", "Shop.serve 20+50",
    "Shop.serve 70+30", "Map.get 10+10", "Cart.total 20+50", "Log.flush 70+30", "Map.get 20+10", "write 70+30", "vfs_write 70+30",
  ]);
  await tab.zoom("Log.flush");
  await tab.click("#launcher");
  deepEqual((await tab.texts("#crumbs li")).at(-1), "Log.flush");
  await tab.page.evaluate(() => document.getElementById("scroller").scrollTo(0, 0));
  deepEqual(await tab.labels(), ["all", "http-2", ...LAUNCHER.slice(0, -1), "Stub Generator call_stub_stub", "Shop.serve", "Log.flush", "write", "vfs_write"]);
  await tab.click("#java");
  deepEqual(await tab.labels(), ["all", "http-2", "Shop.serve", "Log.flush"]);
  await tab.press("m");
  equal((await tab.rows("#method-table"))[0], "Log.flush 600 100.00% 600 100.00%");
  await tab.press("f", "Escape");
  await tab.click("#merged");
  deepEqual((await tab.layout()).slice(0, 3), ["all 0+100", "Report.build 0+10", "Shop.serve 10+80"]);
});

test("each switch changes the reversed view at once", async tab => {
  await tab.open(shopPage(), { hash: "#view=reversed" });
  for (const [id, label, isThere] of [["launcher", "call_stub", true], ["java", "vfs_write", false], ["merged", "http-1", false]]) {
    equal((await tab.labels()).includes(label), !isThere, id);
    await tab.click(`#${id}`);
    equal((await tab.labels()).includes(label), isThere, id);
  }
});

test("a zoom on a thread outlasts merging, and samples without a frame to show have a box and a row", async tab => {
  await tab.open(shopPage());
  await tab.zoom("http-2");
  await tab.click("#merged");
  await tab.zoom("Log.flush");
  await tab.press("j");
  deepEqual(await tab.texts("#crumbs li"), ["all", "http-2", "Shop.serve", "Log.flush"]);
  await tab.press("Escape");
  deepEqual((await tab.layout()).slice(1, 4), ["Report.build 0+10", "Shop.serve 10+80", "[no Java frames] 90+10"]);

  // Some of these end in a native frame that also leads to Java, and in the thread itself.
  await tab.open(flame(["t;call;A.a_[j] 40", "t;call 30", "t 20", "gc;mark 10"]), { hash: "#merged=1&java=1" });
  deepEqual(await tab.layout(), ["all 0+100", "A.a 0+40", "[no Java frames] 40+60"]);
  await tab.zoom("[no Java frames]");
  await tab.press("m");
  deepEqual(await tab.rows("#method-table"), ["[no Java frames] 60 100.00% 60 100.00%"]);
  await tab.press("Escape", "j", "r");
  deepEqual((await tab.layout()).slice(1, 5), ["A.a 0+40", "call 40+30", "[no frames] 70+20", "mark 90+10"]);
});

test("the reversed view forgets the method that it started from, once that has no samples or the zoom is another", async tab => {
  const ofBatch = ["all", "Map.get", "Report.build", "batch"];
  await tab.open(shopPage());
  await tab.press("ArrowUp", "ArrowRight", "ArrowUp", "ArrowUp", "c", "f");
  await tab.zoom("batch");
  await tab.press("r");
  deepEqual([await tab.labels(), await tab.texts("#crumbs li")], [ofBatch, ["all", "batch"]]);

  await tab.open(shopPage(), { hash: "#view=methods" });
  await tab.click("#method-table .name", "Log.flush");
  await tab.click("#show-callers");
  await tab.openThreads();
  await tab.click(".choice:has([title=batch]) > :last-child");
  deepEqual([await tab.labels(), await tab.texts("#crumbs li")], [ofBatch, ["all"]]);
});

test("the reversed view merges leaves, and shows their callers", async tab => {
  // Wide enough for the label of a frame of 5%, in any font.
  await tab.open(smallPage(), { size: { width: 1800, height: 720 } });
  await tab.click("#show-reversed");
  deepEqual((await tab.layout()).slice(0, 8), [
    "all 0+100", "Text.scan 0+50", "Heap::collect 50+20", "vfs_write 70+15", "App.parse 85+10", "App.walk 95+5", "App.parse 0+30", "App.walk 30+20",
  ]);
  await tab.zoom("vfs_write");
  deepEqual(await tab.layout(), ["all", "vfs_write", "write", "Log.flush", "App.run", "main"].map(name => `${name} 0+100`));
  await tab.press("ArrowDown");
  equal(await tab.text("#status"), "write 15 counts, 15.00% of all (100.00% of the zoom) · native");
});

test("keys move, zoom and switch views", async tab => {
  await tab.open(smallPage());
  const selectedAfter = async (...keys) => {
    await tab.press(...keys);
    return tab.text("[aria-live] #status-name");
  };
  equal(await selectedAfter("ArrowUp", "ArrowUp"), "App.run");
  equal(await selectedAfter("ArrowLeft", "ArrowLeft"), "Heap::collect");
  equal(await selectedAfter("ArrowRight", "ArrowUp", "ArrowRight", "Enter"), "App.walk");
  deepEqual((await tab.layout()).slice(3), ["App.walk 0+100", "App.walk 0+80", "Text.scan 0+80"]);
  equal(await selectedAfter("Backspace", "ArrowDown"), "main");
  equal(await selectedAfter("Escape", "r", "ArrowDown"), "Text.scan");
  await tab.press("m", "ArrowDown", "Enter");
  equal(await tab.text("#method-name"), "Heap::collect");
  await tab.press("f");
  deepEqual(await tab.layout(), SMALL_LAYOUT);
});

test("frames too thin to draw are skipped, but keys reach them", async tab => {
  await tab.open(flame(["t;A.a 50000", "t;A.b 1", "t;A.c 50000"]));
  equal((await tab.boxes()).length, 4);
  await tab.press("ArrowUp", "ArrowUp", "Shift+ArrowRight", "Enter");
  deepEqual(await tab.layout(), ["all 0+100", "t 0+100", "A.b 0+100"]);
});

test("a drag over a frame, or a double click, selects its name for copying", async tab => {
  await tab.open(smallPage());
  const [x, y] = await tab.middleOf("App.parse");
  await tab.drag(x - 50, x + 50, y);
  equal(await tab.selectedText(), "App.parse");
  deepEqual(await tab.layout(), SMALL_LAYOUT);
  await tab.page.mouse.click(...await tab.middleOf("Log.flush"), { count: 2 });
  equal(await tab.selectedText(), "Log.flush");
});

test("a long name loses its package, then its end", async tab => {
  await tab.open(flame([`t;${"deep.".repeat(40)}Short.run 1`, `t;names.Long${"x".repeat(30_000)}End.run 1`]));
  const labels = await tab.labels();
  equal(labels[2], "Short.run");
  match(labels[3], /^Longx{50,150}…$/);
  await tab.press("m", "ArrowDown", "Enter");
  ok(await tab.page.evaluate(() => [document.documentElement, ...document.querySelectorAll("td")].every(node => node.scrollWidth <= node.clientWidth)));
});

test("a stack 5,000 deep scrolls, and only the rows in view are drawn", async tab => {
  await tab.open(flame([`${chain(5000)} 1`]));
  for (const [key, distance, last] of [["f", -1e6, "D.f4999"], ["r", 1e6, "D.f0"]]) {
    await tab.press(key);
    await tab.page.evaluate(top => document.getElementById("scroller").scrollTo({ top }), distance);
    await tab.until(label => document.getElementById("canvas").boxes.at(-1).label === label, last);
    ok((await tab.boxes()).length < 40);
  }
});

// The digits of a stack's number make it distinct, and the 12 frames after them make 1.3 million nodes.
const largePage = once(() => flame(Array.from({ length: 100_000 }, (_, stack) => {
  const digits = Array.from(String(stack).padStart(5, "0"), (digit, level) => `L${level}.m${digit}`);
  return `t;${digits.join(";")};${"R.again;".repeat(11)}Leaf.m${stack % 1000} 1`;
})));

test("100,000 stacks give exact figures for little work", async tab => {
  await tab.open(largePage());
  equal(await tab.text("#summary"), "100,000 counts");
  equal((await tab.boxes()).length, 2 + 10 + 100 + 1000);
  equal(await tab.search("again"), "Matched 100.00% (100,000 of 100,000)");
  equal(await tab.search("L0.m1|L4.m2"), "Matched 19.00% (19,000 of 100,000)");
  await tab.press("Escape", "ArrowUp", "ArrowUp", "ArrowUp", "ArrowUp", "ArrowUp", "Enter");
  equal(await tab.text("#status"), "L3.m0 10 counts, 0.01% of all · compiled");
  await tab.press("Escape", "r", "ArrowDown");
  equal(await tab.text("#status-figures"), "100 counts, 0.10% · compiled");
  await tab.press("m");
  equal(await tab.text("#method-table caption"), "The first 200 of 1,052.");
  await tab.search("again");
  deepEqual(await tab.rows("#method-table"), ["R.again 0 0.00% 100,000 100.00%"]);
});
