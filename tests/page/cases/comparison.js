// A page made with --base.
import { deepEqual, equal, match } from "node:assert/strict";
import { test } from "../harness.js";
import { flame, folded, once } from "../inputs.js";
import { shop } from "./profiles.js";

const BEFORE = ["t;A.same 500", "t;A.grown 200", "t;A.shrunk 800", "t;A.gone 500"];
const AFTER = ["t;A.same 250", "t;A.grown 400", "t;A.shrunk 200", "t;A.new 150"];
const comparison = once(() => flame(AFTER, "--base", folded(BEFORE)));

test("a comparison is of shares, in red and blue, and gives its counts", async tab => {
  await tab.open(comparison());
  equal(await tab.text("#summary"), "2,000 samples before, 1,000 samples after, compared by share");
  const colours = await tab.colours();
  deepEqual(["A.new", "A.grown", "A.same", "A.shrunk"].map(name => colours[name]), ["#f4665c", "#f0867f", "#e3e5e9", "#a0c0ef"]);
  deepEqual(await tab.tooltip("A.grown"),
    ["A.grown", "Before: 200 samples, 10.00%", "After: 400 samples, 40.00%", "Change: +30.00% of all (×4.00)", "compiled"]);
  equal(await tab.search("gone|new"), "Matched 25.00% before, 15.00% after");
  await tab.click("#show-methods");
  deepEqual(await tab.rows("#method-table"), [
    "A.new 0 (0.00%) 150 (15.00%) +15.00% 0 (0.00%) 150 (15.00%) +15.00%", "A.gone 500 (25.00%) 0 (0.00%) −25.00% 500 (25.00%) 0 (0.00%) −25.00%",
  ]);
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

test("a comparison names both files, and a range leaves its base whole", async tab => {
  await tab.open(flame(shop(), "--base", shop()), { hash: "#from=4&to=6" });
  const [before, after] = await tab.texts("#about li");
  match(before, /^Before: \d+\.data · Shop \(pid 4242/);
  match(after, /^After: \d+\.data · Shop \(pid 4242/);
  deepEqual((await tab.tooltip("batch")).slice(1, 3), ["Before: 200 samples, 10.00%", "After: 200 samples, 33.33%"]);
});
