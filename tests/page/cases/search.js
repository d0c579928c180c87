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
});

test("search and the table are of the zoom", async tab => {
  await tab.open(smallPage());
  await tab.zoom("main");
  equal(await tab.search("scan|collect"), "Matched 62.50% (50 of 80)");
  await tab.click("#show-methods");
  deepEqual(await tab.rows("#method-table"), ["Text.scan 50 62.50% 50 62.50%"]);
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
  await tab.press("N");
  await stepTo("3 of 3", "Find.thin");
  equal(await tab.text("#matched"), "Matched 100.00% (90,001 of 90,001)");
});
