import { deepEqual, equal, ok } from "node:assert/strict";
import { test } from "../harness.js";
import { flame } from "../inputs.js";
import { chain, smallPage } from "./profiles.js";

test("search counts nested matches once, and reports a bad pattern", async tab => {
  await tab.open(smallPage());
  equal(await tab.search("walk|scan"), "Matched 55.00% (55 of 100)");
  const colours = await tab.colours();
  deepEqual([colours["App.walk"], colours["App.run"]], ["#f56ee6", "#86d07f"]);
  equal(await tab.search("^app"), "Matched 80.00% (80 of 100)");
  equal(await tab.search("^APP"), "No match");
  equal(await tab.search("^all$"), "No match");
  equal(await tab.search("walk("), "Invalid regular expression");
  equal(await tab.text("#search[aria-invalid=true]"), "");
  equal(await tab.search(""), "");
});

test("a name as printed finds itself", async tab => {
  const names = ["Name$Table.equals", "[unknown]", "long[]", "operator+(int*)", "C2 Thread (7"];
  await tab.open(flame([...names.map(name => `t;${name} 1`), "t;Known.work 5"]));
  for (const name of names) equal(await tab.search(name), "Matched 10.00% (1 of 10)", name);
  for (const [text, count] of [
    ["Name$Table|Known", 6], ["[unknown] | long[]", 2], ["  Name$Table.equals ", 1], ["^(Name$Table|Known)\\.", 6], ["Name$T.*ls$", 1], ["long[]|", 1],
    ["operator+(int*)|wor[k|]$", 6],
  ]) equal(await tab.search(text), `Matched ${10 * count}.00% (${count} of 10)`, text);
  equal(await tab.search("  "), "");
});

test("search and the table are of the zoom", async tab => {
  await tab.open(smallPage());
  await tab.zoom("main");
  equal(await tab.search("scan|collect"), "Matched 62.50% of the zoom (50 of 80)");
  await tab.click("#show-methods");
  deepEqual(await tab.rows("#method-table"), ["Text.scan 50 62.50% 50 62.50%"]);
  deepEqual(await tab.texts("#method-table th"), ["Method", "Self", "Self % of zoom", "Total", "Total % of zoom"]);
});

test("search steps through its matches, and shows those that are deep or thin", async tab => {
  await tab.open(flame(["t;A.a;Find.wide 50000", `t;B.b;${chain(200)};Find.deep 40000`, "t;C.c;Find.thin 1"]));
  await tab.search("Find");
  const stepTo = async (position, name) => {
    deepEqual([await tab.text("#match-position"), await tab.text("#status-name")], [position, name]);
    ok((await tab.labels()).includes(name), name);
  };
  await tab.press("Enter");
  await stepTo("1 of 3", "Find.wide");
  await tab.press("Enter");
  await stepTo("2 of 3", "Find.deep");
  await tab.click("#match-next");
  await stepTo("3 of 3", "Find.thin");
  await tab.press("n");
  await stepTo("1 of 3", "Find.wide");
  deepEqual(await tab.texts("#crumbs li"), ["all"]);
  await tab.press("N");
  await stepTo("3 of 3", "Find.thin");
  await tab.reload();
  await stepTo("3 of 3", "Find.thin");
  deepEqual(await tab.texts("#crumbs li"), ["all", "t", "C.c"]);
  equal(await tab.text("#matched"), "Matched 100.00% (90,001 of 90,001)");
});

test("the steps have the true number of matches, and go from the heaviest on, in both graphs", async tab => {
  // The widest branch holds the lightest matches. The two stacks of Find.big are one frame, although they ran in different ways.
  const tiny = Array.from({ length: 700 }, (_, at) => [`t;A.wide;B.m${at};Find.tiny 1`, `t;A.wide;B.m${at} 9`]).flat();
  await tab.open(flame([...tiny, "t;C.c_[j];Find.big_[j] 500", "t;C.c_[0];Find.big_[j];Find.big_[j] 400", "u;Find.mid;D.d 800"]));
  const step = async key => {
    await tab.press(key);
    return [await tab.text("#match-position"), (await tab.text("#status")).split(",")[0]];
  };
  await tab.search("Find");
  await tab.click("#show-flame");
  deepEqual([await step("n"), await step("n"), await step("n")],
    [["1 of 702", "Find.big 900 counts"], ["2 of 702", "Find.mid 800 counts"], ["3 of 702", "Find.tiny 1 count"]]);
  await tab.press("r");
  deepEqual([await step("N"), await step("N"), await step("N")],
    [["3 of 3", "Find.tiny 700 counts"], ["2 of 3", "Find.mid 800 counts"], ["1 of 3", "Find.big 900 counts"]]);
  await tab.open(flame(Array.from({ length: 50 }, (_, at) => `t;${chain(20)};Leaf.m${at} ${at + 1}`)), { hash: "#view=reversed&search=D.f&match=21" });
  deepEqual([await tab.text("#match-position"), await tab.text("#status")], ["21 of 1,000", "D.f19 49 counts, 3.84% · compiled"]);
});
