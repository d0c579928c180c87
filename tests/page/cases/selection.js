// Choosing a range of time, threads, pools and JVMs.
import { deepEqual, equal, ok } from "node:assert/strict";
import { test } from "../harness.js";
import { flame, perfJava, recording } from "../inputs.js";
import { during, LAUNCHER, shop, shopPage } from "./profiles.js";

async function openThreads(tab) {
  await tab.click("#threads-label");
  await tab.shows(".choice");
}

const choices = async tab => (await tab.texts(".choice :is(label, .amount)")).join(" ");

/** Clicks a part of the row that starts with this text. */
async function choose(tab, text, part) {
  const { y, height } = await tab.place(".choice", text), { x } = await tab.page.evaluate((wanted, css) =>
    [...document.querySelectorAll(".choice")].find(row => row.textContent.startsWith(wanted)).querySelector(css).getBoundingClientRect().toJSON(), text, part);
  await tab.page.mouse.click(x + 5, y + height / 2);
}

test("a drag on the strip selects a range for every view, and a click clears it", async tab => {
  await tab.open(shopPage());
  deepEqual((await tab.labels("#strip-canvas")).slice(0, 3), ["0 s", "1 s", "2 s"]);
  const { x, y, width } = await tab.place("#strip");
  await tab.drag(x + 0.58 * width, x + 0.42 * width, y + 20);
  const [, from, to] = /^#from=([\d.]+)&to=([\d.]+)$/.exec(await tab.hash());
  ok(Math.abs(from - 4.2) < 0.02 && Math.abs(to - 5.8) < 0.02, `${from} to ${to}`);
  deepEqual((await tab.layout()).slice(1, 4), ["batch 0+33", "http-1 33+33", "http-2 67+33"]);

  await tab.selectRange(4, 6);
  equal(await tab.text("#summary"), "600 of 2,000 samples");
  equal(await tab.search("Map.get"), "Matched 33.33% (200 of 600)");
  await tab.click("#show-methods");
  deepEqual(await tab.rows("#method-table"), ["Map.get 200 33.33% 200 33.33%"]);
  await tab.click("#magnify");
  deepEqual((await tab.labels("#strip-canvas")).slice(0, 2), ["4 s", "4.2 s"]);
  await tab.click("#strip");
  equal(await tab.text("#summary"), "2,000 samples");
});

test("the strip colours what comes and goes, or else the search or the zoom, and its tooltip gives the figures", async tab => {
  await tab.open(shopPage());
  deepEqual(await tab.texts("#bands li"), ["Map.get", "G1 Conc#0", "http-2", "The rest"]);
  await tab.search("Report");
  deepEqual(await tab.texts("#bands li"), ["Search match", "The rest"]);
  const { x, y, width } = await tab.place("#strip");
  await tab.page.mouse.move(x + 0.45 * width, y + 20);
  deepEqual(await tab.texts("#tooltip div"), ["4.48 to 4.56 s · 14:32:09.730", "The rest: 16 samples", "Search match: 8 samples"]);
  await tab.press("Escape");
  await tab.zoom("http-2");
  deepEqual(await tab.texts("#bands li"), ["http-2", "The rest"]);
});

test("a part of a long recording fills the strip, which tells the time of day", async tab => {
  const stack = ["A.a"], samples = Array.from({ length: 7200 }, (_, second) => ({ time: 1000 * second, stack }));
  await tab.open(flame(recording({ length: 7200_000, samples }), "--from", "-30m"));
  equal((await tab.texts("#about li"))[1], "Only these samples: from -30m");
  deepEqual(await tab.labels("#strip-canvas"), ["16:05", "16:10", "16:15", "16:20", "16:25", "16:30"]);
  await tab.selectRange(6000, 6100);
  equal(await tab.text("#summary"), "100 of 1,800 samples");
});

test("threads and pools can be hidden and chosen", async tab => {
  await tab.open(shopPage());
  await openThreads(tab);
  equal(await choices(tab), "http-* ×2 1,600 G1 Conc#0 200 batch 200");
  await choose(tab, "http-*", "input");
  deepEqual([await tab.text("#summary"), await tab.text("#threads-label")], ["400 of 2,000 samples", "2 of 4 threads"]);
  await choose(tab, "http-*", ".opener");
  await choose(tab, "http-2", ":scope > :last-child");
  deepEqual(await tab.labels(), ["all", "http-2", "Shop.serve", "Log.flush", "write", "vfs_write"]);
  await tab.fill("#thread-filter", "BATCH");
  await tab.click("#threads-all");
  equal(await tab.text("#summary"), "800 of 2,000 samples");
  await tab.press("Escape");
  await tab.selectRange(8, 10);
  equal(await tab.text("#nothing"), "The selection has no samples.");
});

test("JVMs can be chosen, in a recording and in its folded stacks", async tab => {
  const path = recording({
    length: 3000,
    jvms: [{ pid: 11, main: "Shop", jdk: "21" }, { pid: 12, main: "Shop", jdk: "17" }],
    samples: [...during(0, 3, { pid: 11, thread: "w-1", stack: ["A.a"] }), ...during(0, 1, { pid: 11, thread: "w-2", stack: ["A.a"] }),
      ...during(0, 1, { pid: 12, thread: "w-1", stack: [...LAUNCHER, "B.b"] })],
  });
  const lines = perfJava("flame", "-i", path, "-o", "-").trim().replaceAll("(12)", "(12) web-1").split("\n");
  for (const [input, second] of [[path, "Shop (12)"], [lines, "Shop (12) web-1"]]) {
    await tab.open(flame(input));
    await openThreads(tab);
    equal(await choices(tab), `Shop (11) ×2 400 w-* ×2 400 ${second} ×1 100 w-1 100`);
    await choose(tab, second, ":scope > :last-child");
    deepEqual(await tab.labels(), ["all", second, "w-1", "B.b"]);
  }
});

test("the page, flame and summary agree to the sample on a selection", async tab => {
  const choice = ["-i", shop(), "--from", "1.234", "--to", "8.501", "--thread", "http"];
  const total = perfJava("flame", ...choice, "-o", "-").trim().split("\n").reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
  await tab.open(shopPage(), { hash: "#from=1.234&to=8.501&view=methods" });
  await openThreads(tab);
  await choose(tab, "http-*", ":scope > :last-child");
  equal(await tab.text("#summary"), `${total.toLocaleString("en-US")} of 2,000 samples`);
  const [, bySelf] = /Hottest by self\n.*\n([^]*?)\n\n/.exec(perfJava("summary", ...choice));
  deepEqual((await tab.rows("#method-table")).slice(0, 3).map(row => row.split(" ").slice(0, 2)), bySelf.split("\n").map(line => line.trim().split(/ +/).slice(1).reverse()));
});

test("allocations are in bytes, and end in their class", async tab => {
  await tab.open(flame(recording({ event: "alloc", length: 1000, samples: during(0, 1, { weight: 2 ** 33, stack: ["A.a:1", "long[]/class"] }) })));
  equal(await tab.text("#summary"), "800 GiB");
  await tab.press("j");
  deepEqual(await tab.tooltip("long[]"), ["long[]", "800 GiB, 100.00%", "class"]);
});
