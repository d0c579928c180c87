// The findings of `perf-java why`, at the top of the page.
import { deepEqual, equal, match, ok } from "node:assert/strict";
import { test } from "../harness.js";
import { flame, once, perfJava, recording } from "../inputs.js";
import { shopPage, smallPage } from "./profiles.js";

const SECONDS = 60, FRAMEWORK = Array.from({ length: 70 }, (_, at) => `java.util.Chain.link${at}`);
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));

/** A sample of wall for each tenth of a second. doing gives the state and the methods for a second and a tenth of it. */
const wallOf = (thread, doing, more) => times(10 * SECONDS, tick => {
  const [state, ...methods] = doing(Math.floor(tick / 10), tick % 10), span = [100 * tick, 100 * tick + 100];
  return { event: "wall", time: span[0] + 50, thread, state, stack: [...FRAMEWORK, ...methods], span, wait: state === "running" ? undefined : span, weight: 100, ...more };
});
const calm = (second, tenth) => tenth || second % 5 ? ["idle", "Pool.take"] : ["running", "Shop.serve", "Stock.readAll"];
const poolOf = (name, size, doing, more) => times(size, at => wallOf(`${name}-${at}`, doing, more)).flat();
const waitsIn = (from, to, state, method) => (second, tenth) => second >= from && second < to ? [state, "Shop.serve", method] : calm(second, tenth);

/** In the second of two JVMs, http waits for a lock from 10 to 20 s. Both have a pool of that name. */
const troubled = once(() => recording({
  event: "cpu,wall",
  length: 1000 * SECONDS,
  jvms: [{ pid: 7, main: "Calm", jdk: "21" }, { pid: 8, main: "<i>Shop", jdk: "21" }],
  samples: [
    ...[7, 8].flatMap(pid => times(10 * SECONDS, tick => ({ pid, time: 100 * tick, thread: "http-0", stack: ["Shop.serve"] }))),
    ...poolOf("http", 2, calm, { pid: 7 }),
    ...poolOf("http", 6, waitsIn(10, 20, "lock", "Stock.read"), { pid: 8 }),
    ...poolOf("<b>mail", 3, waitsIn(40, 48, "disk", "Spool.write"), { pid: 8 }),
  ].sort((a, b) => a.time - b.time),
  pauses: [],
}));
const troubledPage = once(() => flame(troubled()));
const why = (...options) => JSON.parse(perfJava("why", "--json", ...options)).findings;

test("findings: they are those of why, for the same selection", async tab => {
  for (const [count, ...options] of [[2], [1, "--from", "30"], [1, "--thread", "http"]]) {
    await tab.open(options.length ? flame(troubled(), ...options) : troubledPage());
    const shown = await tab.texts("#findings .what"), findings = why("-i", troubled(), ...options);
    deepEqual([shown.length, findings.length], [count, count]);
    findings.forEach(({ text }, at) => ok(text.startsWith(shown[at]), `${text} is not ${shown[at]}`));
  }
});

test("findings: a link leads to the range, the event, the threads and the method, and is an ordinary address", async tab => {
  await tab.open(troubledPage());
  const start = await tab.layout();
  match(await tab.text("#findings .when"), /^14:32:15–14:32:25 · <i>Shop \(8\)$/);
  await tab.page.focus("#finding-list summary");
  await tab.press("Tab");
  // Firefox also stops at a list that scrolls.
  if (await tab.page.evaluate(() => document.activeElement.tagName !== "A")) await tab.press("Tab");
  await tab.press("Enter");
  await tab.shows("#findings [aria-current=true]");
  const view = async () => [
    await tab.text("#events [aria-pressed=true]"), await tab.text("#matched"), (await tab.colours())["Stock.read"], await tab.text("#match-position"),
  ];
  const expected = ["lock", "Matched 100.00% (1 min of 1 min)", "#f56ee6", "1 of 1"];
  match(await tab.hash(), /&from=10&to=20&/);
  deepEqual(await view(), expected);
  await tab.reload();
  deepEqual(await view(), expected);

  await tab.click("#findings a", "<b>mail");
  await tab.until(() => location.hash.includes("from=40"));
  await tab.shows("#findings li:nth-child(2) [aria-current=true]");
  deepEqual(await view(), ["wall", "Matched 100.00% (24 s of 24 s)", undefined, "1 of 1"]);
  equal(await tab.text("#threads-label"), "3 of 11 threads");
  await tab.go(-1);
  deepEqual(await view(), expected);
  await tab.go(-1);
  deepEqual(await tab.layout(), start);
});

test("findings: the panel leaves the graph its room, and stays folded", async tab => {
  for (const size of [{ width: 1366, height: 650 }, { width: 375, height: 700 }]) {
    await tab.open(troubledPage(), { size });
    ok((await tab.place("#findings")).height < size.height / 4);
    deepEqual(await tab.page.evaluate(() => document.documentElement.scrollWidth > innerWidth), false);
    if (size.width > 1000) ok((await tab.place("#graph")).bottom < size.height);
  }
  await tab.click("#finding-list summary");
  await tab.press("e");
  deepEqual([await tab.texts("#findings a"), await tab.text("#finding-list summary")], [[], "2 findings, worst first"]);
});

test("findings: a healthy JVM takes one line, and what cannot be judged at all takes none", async tab => {
  await tab.open(flame(recording({ length: 1000 * SECONDS, samples: times(100, tick => ({ time: 600 * tick, stack: ["Shop.serve"] })), pauses: [] })));
  match(await tab.text("#findings"), /^Nothing stands out\. .*wall/);
  ok((await tab.place("#findings")).height < 25);
  for (const path of [shopPage(), smallPage(), flame(troubled(), "--base", troubled())]) {
    await tab.open(path);
    deepEqual(await tab.texts("#findings"), []);
  }
});

test("findings: memory that grows is a remark, with the command that shows more", async tab => {
  const readings = times(SECONDS, at => ({ time: 1000 * (at + 1), heap: 2 ** 20, heapMax: 2 ** 22, rss: (100 + 5 * at) * 2 ** 20 }));
  const path = recording({ length: 1000 * SECONDS, samples: times(100, tick => ({ time: 600 * tick, stack: ["Shop.serve"] })), readings });
  await tab.open(flame(path));
  match(await tab.text("#remark"), /^[^.]* grew steadily by 300 MiB a minute.*: see `perf-java flame -e nativemem [^`]*`/);
});
