// The table of methods, with their lines, callers and callees.
import { deepEqual, equal } from "node:assert/strict";
import { test } from "../harness.js";
import { flame } from "../inputs.js";
import { shopPage, smallPage } from "./profiles.js";

const METHODS = { hash: "#view=methods" };

test("the table sorts, follows the search, and counts recursion once", async tab => {
  await tab.open(smallPage());
  await tab.click("#show-methods");
  deepEqual((await tab.rows("#method-table")).slice(0, 2), ["Text.scan 50 50.00% 50 50.00%", "Heap::collect 20 20.00% 20 20.00%"]);
  await tab.search("App");
  const byTotal = ["App.run 0 0.00% 80 80.00%", "App.parse 10 10.00% 40 40.00%", "App.walk 5 5.00% 25 25.00%"];
  await tab.click("#method-table th", "Total");
  deepEqual(await tab.rows("#method-table"), byTotal);
  await tab.click("#method-table th", "Total");
  deepEqual(await tab.rows("#method-table"), [byTotal[2], byTotal[1], byTotal[0]]);
  await tab.click("#method-table th", "Method");
  deepEqual(await tab.rows("#method-table"), [byTotal[1], byTotal[0], byTotal[2]]);
  await tab.reload();
  deepEqual(await tab.rows("#method-table"), [byTotal[1], byTotal[0], byTotal[2]]);
  await tab.go(-1);
  deepEqual(await tab.rows("#method-table"), [byTotal[2], byTotal[1], byTotal[0]]);
});

test("choosing a method shows its callers and callees", async tab => {
  await tab.open(smallPage(), METHODS);
  await tab.click("#method-table .name", "App.walk");
  deepEqual([await tab.rows("#callers"), await tab.rows("#callees"), await tab.rows("#lines")], [["App.run 25 25.00%"], ["Text.scan 20 20.00%"], []]);
  await tab.click("#callees .name", "Text.scan");
  deepEqual([await tab.rows("#callers"), await tab.rows("#callees")], [["App.parse 30 30.00%", "App.walk 20 20.00%"], []]);
});

test("a method's row opens its hot lines, of the selection", async tab => {
  await tab.open(shopPage(), METHODS);
  await tab.click("#method-table .name", "Cart.total");
  deepEqual(await tab.rows("#lines"), ["Cart.java:30 800 40.00% 800", "Cart.java:31 200 10.00% 0"]);
  await tab.selectRange(7, 10);
  deepEqual(await tab.rows("#lines"), ["Cart.java:31 200 66.67% 0", "Cart.java:30 100 33.33% 100"]);
});

test("the reversed view can start from a method, and names the callers that the table does", async tab => {
  await tab.open(flame(["t;A.big;HashMap.get;HashMap.hash 30", "t;A.big;HashMap.get;Key.equals 30", "t;A.small;HashMap.get 40", "t;A.other 100"]), METHODS);
  await tab.click("#method-table .name", "HashMap.get");
  deepEqual(await tab.rows("#callers"), ["A.big 60 30.00%", "A.small 40 20.00%"]);
  const layout = ["HashMap.get 0+100", "A.big 0+60", "A.small 60+40"];
  await tab.click("#show-callers");
  deepEqual((await tab.layout()).slice(1, 4), layout);
  equal((await tab.tooltip("A.big"))[1], "60 counts, 30.00% of all (60.00% of the zoom)");
  deepEqual(await tab.texts("#crumbs li"), ["all", "callers of HashMap.get"]);
  await tab.press("Escape", "f", "/", "g", "e", "t", "Enter");
  await tab.click("#show-flame");
  await tab.press("c");
  deepEqual((await tab.layout()).slice(1, 4), layout);
});

test("after a sort, a search or a choice, the top result is at the top", async tab => {
  await tab.open(flame(Array.from({ length: 150 }, (_, at) => [`t;Caller.m${at};Leaf.a ${at + 1}`, `t;Caller.m${at};Leaf.b 1`]).flat()), METHODS);
  const scrollsBack = async (table, action) => {
    const scrolled = top => tab.page.evaluate((css, distance) => document.querySelector(css).parentElement.scrollTop += distance, table, top);
    await scrolled(500);
    equal(Math.abs(await scrolled(0) - 500) <= 1, true); // Firefox scrolls by device pixels
    await action();
    equal(await scrolled(0), 0);
  };
  await tab.click("#method-table .name", "Leaf.a");
  await scrollsBack("#callers", () => tab.click("#method-table .name", "Leaf.b"));
  await scrollsBack("#method-table", () => tab.click("#method-table th", "Total"));
  await scrollsBack("#method-table", () => tab.search("Caller"));
});

test("a name in the table can be selected by a drag or a double click", async tab => {
  await tab.open(smallPage(), METHODS);
  const { x, y, width } = await tab.place("#method-table .name", "App.parse");
  await tab.drag(x + 1, x + width - 1, y + 8);
  equal(await tab.selectedText(), "App.parse");
  await tab.click("#method-table .name", "Text.scan", { count: 2 });
  equal(await tab.selectedText(), "Text.scan");
  // The first click replaces these rows.
  await tab.click("#callers .name", "App.walk", { count: 2 });
  deepEqual([await tab.selectedText(), await tab.text("#method-name")], ["App.walk", "App.walk"]);

  // Here it covers the row with the details of its method. The names are too long for their cells.
  const nameOf = at => `${"deep.".repeat(40)}Long.m${at}`;
  await tab.open(flame(Array.from({ length: 30 }, (_, at) => `t;Top.run;${nameOf(at)} ${100 - at}`)), METHODS);
  await tab.click("#method-table .name", nameOf(15), { count: 2 });
  deepEqual([await tab.selectedText(), await tab.text("#method-name")], [nameOf(15), nameOf(15)]);
  const long = await tab.place("#method-table .name", nameOf(2));
  await tab.drag(long.right - 20, long.x - 12, long.y + 8);
  deepEqual([await tab.selectedText(), await tab.text("#method-name")], [nameOf(2), nameOf(15)]);
});
