// A page made with --base.
import { deepEqual, equal, match } from "node:assert/strict";
import { test } from "../harness.js";
import { flame, folded, once, perfJava, recording } from "../inputs.js";
import { during, shop } from "./profiles.js";

const BEFORE = ["t;A.same 500", "t;A.grown 200", "t;A.shrunk 800", "t;A.gone 500"];
const AFTER = ["t;A.same 250", "t;A.grown 400", "t;A.shrunk 200", "t;A.new 150"];
const comparison = once(() => flame(AFTER, "--base", folded(BEFORE)));

test("a comparison leads with the change of the total, and its colours follow the amounts", async tab => {
  await tab.open(comparison());
  deepEqual(await tab.texts("#summary, #change"), ["2,000 counts before, 1,000 counts after", "Total: shrank by 50.0%, from 2000 to 1000 counts"]);
  deepEqual(await tab.tooltip("A.same"), ["A.same", "Before: 500 counts, 25.00%", "After: 250 counts, 25.00%", "Change: −12.50% of all before (×0.50)", "compiled"]);
  const colours = await tab.colours();
  deepEqual(["A.new", "A.same", "all"].map(name => colours[name]), ["#f4665c", "#a0c0ef", "#a0c0ef"]);
});

test("a comparison has the changes of summary, for two parts of one recording, and for a range", async tab => {
  const base = ["--base-from", "0", "--base-to", "4"];
  for (const [options, hash] of [[["--from", "8"], ""], [[], "&from=8"]]) {
    const { comparison: { text }, methods } = JSON.parse(perfJava("summary", "--json", "-i", shop(), ...base, "--from", "8"));
    await tab.open(flame(shop(), ...base, ...options), { hash: `#view=methods&merged=1${hash}` });
    if (!hash) equal(await tab.text("#change"), `Total: ${text}`);
    match(await tab.text("#summary"), /; below, before is scaled by 0\.5$/);
    match(await tab.text("#about li"), / for 4 s of 10 s$/);
    const changes = (await tab.rows("#method-table")).map(row => row.split(" ")).filter(cells => cells[5] !== "noise").map(cells => `${cells[0]} ${cells[5]}`);
    const wanted = methods.filter(({ change, noise }) => Math.abs(change) > noise).map(({ name, change }) => `${name} ${change > 0 ? "+" : "−"}${Math.abs(change).toFixed(2)}%`);
    deepEqual([changes.length, changes.sort()], [4, wanted.sort()]);
  }
});

test("a comparison of waits leaves out idle time, as summary does", async tab => {
  const waits = busy => recording({
    event: "cpu,wall", length: 10_000,
    samples: [[0, busy, "network", "Db.query"], [busy, 10, "idle", "Pool.take"]].flatMap(([from, to, state, method]) => during(from, to, { event: "wall", weight: 10, state, stack: [method] })),
  });
  await tab.open(flame(waits(6), "-e", "wall", "--base", waits(2)));
  match(await tab.text("#change"), /^Total: grew by 200\.0%.*without idle time$/);
  deepEqual([await tab.labels(), (await tab.tooltip("all"))[3]], [["all", "main", "Db.query"], "Change: +200% of all before (×3.00)"]);
});

test("a comparison can be by share, and then says so", async tab => {
  await tab.open(comparison());
  await tab.click("#shares");
  deepEqual(await tab.texts("#summary, #legend li:first-child"), ["2,000 counts before, 1,000 counts after, compared by share", "A larger share, or new"]);
  const colours = await tab.colours();
  deepEqual(["A.new", "A.grown", "A.same", "A.shrunk"].map(name => colours[name]), ["#f4665c", "#f0867f", "#e3e5e9", "#a0c0ef"]);
  deepEqual(await tab.tooltip("A.grown"),
    ["A.grown", "Before: 200 counts, 10.00%", "After: 400 counts, 40.00%", "Change of its share: +30.00% of all (×4.00)", "compiled"]);
  equal(await tab.search("gone|new"), "Matched 25.00% before, 15.00% after");
  await tab.click("#show-methods");
  deepEqual(await tab.rows("#method-table"), [
    "A.new 0 (0.00%) 150 (15.00%) +15.00% 0 (0.00%) 150 (15.00%) +15.00%", "A.gone 500 (25.00%) 0 (0.00%) −25.00% 500 (25.00%) 0 (0.00%) −25.00%",
  ]);
});

test("in a zoom, a method has one change in every view, and that is named", async tab => {
  // A.part has grown, but less than the rest of the zoom.
  await tab.open(flame(["t;A.zoom;A.part 2000", "t;A.zoom;A.rest 6000", "t;A.other 2000"], "--base", folded(["t;A.zoom;A.part 1000", "t;A.zoom;A.rest 1000", "t;A.other 8000"])));
  await tab.zoom("A.zoom");
  const view = async () => [await tab.tooltip("A.part"), (await tab.colours())["A.part"], await tab.search("part"), await tab.search("")];
  const inGraph = await view();
  match(inGraph[0][3], /^Change: \+10\.00% of all/);
  await tab.click("#show-reversed");
  deepEqual(await view(), inGraph);
  await tab.click("#show-methods");
  match((await tab.rows("#method-table")).find(row => row.startsWith("A.part")), / \+10\.00%$/);
  match((await tab.texts("#method-table th")).at(-1), /of all/);
});

test("a thread that only the new side has is new, and not noise, when it alone is chosen", async tab => {
  await tab.open(flame([...AFTER, "u;B.b 300"], "--base", folded(BEFORE)));
  await tab.openThreads();
  await tab.click(".choice:has([title=u]) > :last-child");
  await tab.press("Escape");
  deepEqual([(await tab.tooltip("B.b"))[3], (await tab.colours())["B.b"]], ["Change: new", "#f4665c"]);
  await tab.press("m");
  match((await tab.rows("#method-table"))[0], /^B\.b .* new$/);
});

test("noise is not shown as change", async tab => {
  await tab.open(flame(["t;A.a 50", "t;A.b 48", "t;A.rare 2"], "--base", folded(["t;A.a 55", "t;A.b 45"])), { size: { width: 3000, height: 720 } });
  deepEqual([...new Set(Object.values(await tab.colours()))], ["#e3e5e9"]);
  equal((await tab.tooltip("A.rare"))[3], "Change: within noise");
  await tab.press("m");
  equal((await tab.rows("#method-table")).at(-1), "A.rare 0 (0.00%) 2 (2.00%) noise 0 (0.00%) 2 (2.00%) noise");
});

test("the base's widths show the stacks that vanished", async tab => {
  await tab.open(comparison());
  const after = ["A.grown 0+40", "A.new 40+15", "A.same 55+25", "A.shrunk 80+20"];
  deepEqual((await tab.layout()).slice(2), after);
  await tab.click("#widths-before");
  deepEqual((await tab.layout()).slice(2), ["A.gone 0+25", "A.grown 25+10", "A.same 35+25", "A.shrunk 60+40"]);
  equal((await tab.colours())["A.gone"], "#5c9bf5");
  await tab.zoom("A.gone");
  await tab.press("b");
  deepEqual((await tab.layout()).slice(2), after);
});

test("a comparison names both files, and a range takes all of its base, per second", async tab => {
  await tab.open(flame(shop(), "--base", shop()), { hash: "#from=4&to=6" });
  const [before, after] = await tab.texts("#about li");
  match(before, /^Before: \d+\.data · Shop \(pid 4242/);
  match(after, /^After: \d+\.data · Shop \(pid 4242/);
  deepEqual((await tab.tooltip("batch")).slice(1, 3), ["Before: 40 samples, 10.00%", "After: 200 samples, 33.33%"]);
});
