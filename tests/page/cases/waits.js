// Waits that have spans, lengths and kinds.
import { deepEqual, equal, match, throws } from "node:assert/strict";
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { test } from "../harness.js";
import { flame, once, perfJava, recording, segments } from "../inputs.js";

const piece = (thread, state, method, from, to, more) =>
  ({ event: "wall", time: 100, thread, state, stack: [method], span: [from, to], wait: [from, to], weight: to - from, ...more });

/** Ten seconds, in which every stack was seen at 0.1 s. */
const waits = once(() => recording({
  event: "cpu,wall",
  length: 10_000,
  samples: [
    { time: 100, thread: "http", stack: ["Shop.serve"] },
    piece("pool", "idle", "Pool.take", 0, 10_000),
    piece("sleeper", "other wait", "Retry.pause", 0, 10_000),
    piece("http", "network", "Db.query", 0, 1000),
    piece("http", "network", "Db.query", 1000, 4000, { wait: [0, 4000] }),
    piece("http", "disk", "Log.sync", 4000, 6000),
    piece("http", "pause", "Cart.add", 6000, 7000),
    piece("http", "quota", "Cart.total", 7000, 10_000, { weight: 2000, wait: [7000, 7050] }),
    piece("http", "running", "Shop.serve", 7000, 10_000, { weight: 1000, wait: undefined }),
  ],
}));
const waitsPage = once(() => flame(waits(), "-e", "wall"));
const foldedLines = (...options) => perfJava("flame", "-i", waits(), "-o", "-", ...options).trim().split("\n");

test("waits: each kind has its colour, and only threads that wait for work count as idle", async tab => {
  await tab.open(waitsPage(), { size: { width: 4000, height: 900 } });
  deepEqual(await tab.texts("#summary, #hide-idle"), ["20 s of 30 s, 2 s per second", "Show 1 idle"]);
  await tab.click("#hide-idle");
  deepEqual(await tab.texts("#bands li"),
    ["Running", "Throttled by a quota", "Paused by the JVM", "Waiting for a disk", "Waiting for the network", "Waiting", "Idle"]);
  const colours = await tab.colours();
  equal(new Set(["Pool.take", "Retry.pause", "Db.query", "Log.sync", "Cart.add", "Cart.total", "Shop.serve"].map(name => colours[name])).size, 7);
  equal(await tab.text("#hide-idle"), "Hide 1 idle");
  await tab.click("#hide-idle");
  equal(await tab.text("#summary"), "20 s of 30 s, 2 s per second");
});

test("waits: a range has the part of each wait that lies in it, as in the commands", async tab => {
  deepEqual(foldedLines("-e", "wall", "--from", "6.9", "--to", "7.1"),
    ["http;Cart.add 100", "http;Cart.total 67", "http;Shop.serve 33", "pool;Pool.take 200", "sleeper;Retry.pause 200"]);
  await tab.open(waitsPage(), { hash: "#idle=1" });
  await tab.selectRange(6.9, 7.1);
  match(await tab.text("#summary"), /^600 ms/);
  equal((await tab.tooltip("Cart.total"))[2], "Throttled by a quota 67 ms");
  await tab.open(flame(waits(), "-e", "wall", "--from", "4.5", "--to", "5"), { hash: "#idle=1" });
  deepEqual(await tab.texts("#bands li"), ["Waiting for a disk", "Waiting", "Idle"]);
  match(await tab.text("#summary"), /^1\.50? s/);
});

test("waits: --longer-than takes wall, and all pieces of a long wait", async tab => {
  deepEqual(foldedLines("--longer-than", "3.5s", "--without", "Pool", "--without", "Retry"), ["http;Db.query 4000"]);
  throws(() => foldedLines("--longer-than", "11s"), /no sample of .* is in that selection/);
  await tab.open(flame(waits(), "--longer-than", "2s", "--with", "Db|Log|Cart"));
  deepEqual(await tab.labels(), ["all", "http", "Db.query", "Log.sync"]);
  match((await tab.texts("#about, #about li")).join(), /waits of at least 2s, with Db\|Log\|Cart/);
});

test("waits: the pieces of a wait are joined across segments, even beyond the range", async tab => {
  const path = segments(...[0, 1000, 2000].map(from => ({
    event: "cpu,wall",
    from,
    length: from + 1000,
    samples: [
      piece("http", "network", "Db.query", from, from + 1000, { time: from + 100, wait: [0, from + 1000] }),
      piece("batch", "disk", "Log.sync", from, from + 1000, { time: from + 900 }),
    ],
  })));
  const lines = (...options) => perfJava("flame", "-i", path, "-o", "-", ...options);
  equal(lines("--longer-than", "2.5s"), "http;Db.query 3000\n");
  equal(lines("--longer-than", "2.5s", "--from", "0.2", "--to", "0.4"), "http;Db.query 200\n");
  await tab.open(flame(path, "-e", "wall"));
  await tab.selectRange(0.9, 1.2);
  match(await tab.text("#summary"), /^600 ms/);
});

test("waits: a rate leaves out the gaps between segments, and the segments without the event", async tab => {
  const path = segments(...[[0, "cpu,wall"], [2000, "cpu,wall"], [3000, "cpu,alloc"], [4000, "cpu,wall"]].map(([from, event]) => ({
    event,
    from,
    length: from + 1000,
    samples: [{ time: from + 100, stack: ["Shop.serve"] }, ...event === "cpu,wall" ? [piece("http", "network", "Db.query", from, from + 1000, { time: from + 500 })] : []],
  })));
  for (const opened of ["wall", "cpu"]) {
    const page = flame(path, "-e", opened);
    for (const [range, figures] of [["", "3 s, 1 s"], ["&from=0.5&to=4.5", "2 s of 3 s, 1 s"], ["&from=1.2&to=1.8", "0 ms of 3 s, 0 ms"]]) {
      await tab.open(page, { hash: `#event=wall${range}` });
      equal(await tab.text("#summary"), `${figures} per second`);
    }
  }
});

test("waits: a large pool of virtual threads is one thread, but not in folded stacks", async tab => {
  const requests = Array.from({ length: 5000 }, (_, id) => piece(`req-${id}`, id % 5 ? "carrier" : "pinned", id % 5 ? "Shop.queue" : "Db.query", 0, 10, { virtual: true }));
  const others = ["pool-1-thread-1", "pool-1-thread-2", "pool-2-thread-1"].map(name => piece(name, "cpu queue", "Job.run", 0, 10_000));
  const path = recording({ event: "cpu,wall", length: 10_000, samples: [...requests, ...others] }), folded = `${path}.folded`;
  perfJava("flame", "-i", path, "-e", "wall", "-o", folded);
  equal(readFileSync(folded, "utf8").match(/^req-\d+;/gm).length, 5000);
  match(perfJava("summary", "-i", path, "-e", "wall"), /Busiest threads\n.*\n +62\.5% +50000 {2}req-\*\n.* pool-1-thread-1\n/);
  perfJava("flame", "-i", path, "-e", "wall", "-o", `${path}.pb.gz`);
  deepEqual(gunzipSync(readFileSync(`${path}.pb.gz`)).toString("latin1").match(/req-[*\d]/g), ["req-*"]);
  await tab.open(flame(folded));
  equal(await tab.text("#threads-label"), "4 threads");
  await tab.open(flame(path, "-e", "wall"));
  deepEqual(await tab.texts("#bands li"), ["Waiting for a CPU", "Waiting for a carrier", "Pinned to its carrier"]);
  const colours = await tab.colours();
  equal(new Set(["Shop.queue", "Db.query", "Job.run"].map(name => colours[name])).size, 3);
  await tab.openThreads();
  deepEqual(await tab.texts(".choice label"), ["req-*", "pool-1-thread-* ×2", "pool-2-thread-1"]);
});

const held = (thread, state, ...stack) => ({ stack: ["Shop.serve", "Stock.take", "futex_wait/kernel", "Stock/class"], holder: { thread, state, stack } });
/** Two workers wait for a lock: from 0 to 7 s it is the loader's, from 7 to 9 s the auditor's, and then nobody knows. */
const locked = once(() => recording({
  event: "cpu,wall",
  length: 10_000,
  samples: [
    { time: 100, thread: "http-1", stack: ["Shop.serve"] },
    ...["http-1", "http-2"].flatMap(thread => [
      piece(thread, "lock", "", 0, 7000, held("<b>loader", "disk", "Stock.load", "java.io.FileInputStream.read")),
      piece(thread, "lock", "", 7000, 9000, held("audit", "running", "Stock.count")),
      piece(thread, "lock", "", 9000, 9500, { ...held(), holder: undefined }),
      piece(thread, "network", "", 9500, 10_000, { stack: ["Shop.serve", "Db.query", "java.net.Socket.read", "recv/kernel"] }),
    ]),
    ...Array.from({ length: 40 }, (_, id) => piece(`pool-1-thread-${id}`, "idle", "Pool.take", 0, 10_000)),
  ],
}));
const lockedPage = once(() => flame(locked(), "-e", "wall"));

test("waits: the page opens with pools merged and idle threads hidden, and ranks methods with their states", async tab => {
  await tab.open(lockedPage());
  deepEqual((await tab.layout()).slice(0, 3), ["all 0+100", "http-* 0+100", "Shop.serve 0+100"]);
  await tab.click("#pooled");
  deepEqual((await tab.layout()).slice(1, 3), ["http-1 0+50", "http-2 50+50"]);
  await tab.press("m");
  deepEqual((await tab.rows("#method-table")).slice(0, 2), ["Stock.take 19 s 95.00% 19 s 95.00% 1.9 s/s ", "Db.query 1 s 5.00% 1 s 5.00% 100 ms/s "]);
  await tab.click("#method-table .name", "Shop.serve");
  const states = "Blocked on a lock 19 s, Waiting for the network 1 s";
  deepEqual([await tab.text("#method-note"), await tab.page.evaluate(() => document.querySelector("[aria-current=true] .states").title)], [states, states]);

  await tab.openThreads();
  await tab.click(".choice:has([title='pool-1-thread-*']) > :last-child");
  deepEqual(await tab.texts("#summary, #threads-label"), ["6.67 min of 7 min, 40 s per second", "40 of 42 threads"]);
});

test("waits: the holders of locks follow the range and the method, and are no frames", async tab => {
  const loader = "<b>loader (waiting for a disk) in Stock.load", audit = "audit (running) in Stock.count";
  await tab.open(lockedPage());
  equal((await tab.tooltip("Stock"))[3], `Held by ${loader} for 14 s of that`);
  equal((await tab.labels()).at(-1), "Stock");
  await tab.press("e", "m");
  deepEqual(await tab.rows("#holders"), [`${loader} 14 s 73.68%`, `${audit} 4 s 21.05%`, "[unknown] 1 s 5.26%"]);
  await tab.selectRange(6, 9);
  deepEqual(await tab.rows("#holders"), [`${audit} 4 s 66.67%`, `${loader} 2 s 33.33%`]);
  equal(await tab.search("Stock.load"), "No match");
  await tab.open(lockedPage(), { hash: "#view=methods" });
  await tab.click("#method-table .name", "Db.query");
  deepEqual(await tab.rows("#holders"), []);
});
