// A recording of several events.
import { deepEqual, equal, match } from "node:assert/strict";
import { test } from "../harness.js";
import { flame, once, recording } from "../inputs.js";
import { during, shopPage } from "./profiles.js";

const BLOCKED = ["Shop.serve", "Stock.take", "monitorenter/stub", "futex_wait/kernel", "Stock/class"];

/** Ten seconds. Only wall has the thread "timer", and only cpu has "gc". */
const combined = once(() => recording({
  event: "cpu,wall,alloc",
  length: 10_000,
  samples: [
    ...during(0, 4, { thread: "http", stack: ["Shop.serve", "Cart.total"] }),
    ...during(0, 10, { thread: "gc", stack: ["G1::mark/stub"] }),
    ...during(0, 4, { event: "wall", weight: 10, thread: "http", stack: ["Shop.serve", "Cart.total"] }),
    ...during(4, 10, { event: "wall", weight: 10, thread: "http", state: "lock", stack: BLOCKED }),
    ...during(0, 10, { event: "wall", weight: 10, thread: "timer", state: "idle", stack: ["Timer.run"] }),
    ...during(2, 5, { event: "alloc", weight: 1024, thread: "http", stack: ["Shop.serve", "byte[]/class"] }),
  ].sort((a, b) => a.time - b.time),
}));
const combinedPage = once(() => flame(combined()));

const shown = tab => tab.texts("#events [aria-pressed=true], #summary");

test("events: the page holds each, and opens on the first or on the one that -e names", async tab => {
  await tab.open(combinedPage());
  deepEqual(await tab.texts("#events button"), ["cpu-clock", "wall", "alloc", "lock"]);
  deepEqual(await shown(tab), ["cpu-clock", "1,400 samples"]);
  await tab.click("#events button", "wall");
  deepEqual(await shown(tab), ["wall", "10 s of 20 s, 1 s per second"]);
  equal(await tab.page.title(), "Shop · wall · 14:32:05");
  deepEqual(await tab.texts("#bands li"), ["Running", "Blocked on a lock"]);
  await tab.press("e");
  deepEqual(await shown(tab), ["alloc", "300 KiB, 30 KiB per second"]);
  match(await tab.text("#about"), / · alloc, in bytes · /);
  await tab.press("e");
  deepEqual(await tab.labels(), ["all", "http", "Shop.serve", "Stock.take", "Stock"]);

  await tab.open(flame(combined(), "-e", "lock"));
  deepEqual(await tab.texts("#events button"), ["cpu-clock", "wall", "alloc", "lock"]);
  deepEqual(await shown(tab), ["lock", "6 s, 600 ms per second"]);
  await tab.open(shopPage());
  deepEqual(await tab.texts("#events, #events-key"), []);
});

test("events: the range and the threads stay, and the event is in the address", async tab => {
  await tab.open(combinedPage());
  await tab.selectRange(3, 6);
  await tab.openThreads();
  await tab.click(".choice:has([title=http]) > :last-child");
  await tab.press("Escape");
  deepEqual(await shown(tab), ["cpu-clock", "100 of 1,400 samples"]);
  await tab.click("#events button", "wall");
  deepEqual([...await shown(tab), await tab.text("#threads-label")], ["wall", "3 s of 20 s, 1 s per second", "1 of 2 threads"]);
  match(await tab.hash(), /^#event=wall&from=3&to=6&only=/);
  await tab.click("#events button", "alloc");
  await tab.reload();
  deepEqual(await shown(tab), ["alloc", "200 KiB of 300 KiB, 66.7 KiB per second"]);
  await tab.go(-1);
  deepEqual(await shown(tab), ["wall", "3 s of 20 s, 1 s per second"]);

  // The keys of the pages before must be gone, or they would undo this.
  await tab.press("j");
  match(await tab.hash(), /^#event=wall&.*&java=1$/);
  await tab.open(combinedPage(), { hash: "#event=nonsense" });
  deepEqual(await shown(tab), ["cpu-clock", "1,400 samples"]);
});

test("events: a comparison pairs them by name, and leaves out those that one side lacks", async tab => {
  const base = recording({
    event: "alloc,cpu",
    length: 1000,
    samples: [...during(0, 1, { weight: 2048, stack: ["A.a"] }), ...during(0, 1, { event: "cpu", stack: ["A.a"] })],
  });
  await tab.open(flame(combined(), "--base", base));
  deepEqual(await tab.texts("#events button"), ["cpu-clock", "alloc"]);
  equal(await tab.text("#summary"), "100 samples before, 1,400 samples after; below, before is scaled by 10");
  await tab.press("e");
  equal(await tab.text("#summary"), "200 KiB before, 300 KiB after; below, before is scaled by 10");
});
