// Seeded random clicks and keys. Each view on the way must equal a fresh load of its address, and its figures those of summary.
// PAGE_SEEDS=7 walks each page with that seed, and PAGE_SEEDS=1-50 with each of those.
import { deepEqual, equal, ok } from "node:assert/strict";
import { test } from "../harness.js";
import { flame, once, perfJava, recording } from "../inputs.js";
import { randomOf, takeStep, viewOf } from "../random_steps.js";
import { LAUNCHER } from "./profiles.js";

const STEPS = 30;
/** High enough for the deepest stack, since the address does not say how far the graph is scrolled. */
const SIZE = { width: 1100, height: 1000 };

const START = LAUNCHER.slice(-2).map(name => `${name}/stub`), SERVE = [...START, "java.lang.Thread.run:8", "shop.Server.serve:10"];
const STACKS = {
  "http-": [
    [...SERVE, "shop.Cart.total:30"], [...SERVE, "shop.Cart.total:31", "java.util.HashMap.get:5"], [...SERVE, "shop.Cart$Item.price:7/interpreted"],
    [...SERVE, "shop.Log.flush:7", "write/stub", "vfs_write/kernel"], [...SERVE, "shop.Tree.walk:3", "shop.Tree.walk:4", "java.util.HashMap.get:5"],
  ],
  "batch-": [[...START, "shop.Report.build:3", "java.util.HashMap.get:6"], [...START, "shop.Report.build:4", "shop.Log.flush:7"], START],
  "G1 Conc#": [["G1::run/stub", "G1::mark/stub"], ["G1::run/stub"]],
};

/** Ten seconds of two JVMs with three events. A stack is more likely the earlier it is listed, and the later in time. */
function mixed(seed) {
  const random = randomOf(seed), samples = [];
  for (let time = 0; time < 10_000; time += 50) {
    for (const [pid, pool, id] of [[7, "http-", 1], [7, "http-", 2], [7, "batch-", 1], [7, "G1 Conc#", 0], [8, "http-", 1]]) {
      const stack = STACKS[pool][Math.floor(STACKS[pool].length * random.next() ** (1 + time / 4000))], thread = pool + id;
      const state = random.pick(["running", "running", "lock", "network", "idle"]), span = [time, time + 50];
      const holder = state === "lock" ? { thread: "batch-1", state: "running", stack: STACKS["batch-"][time % 100 ? 0 : 1] } : undefined;
      if (pool !== "batch-" || time < 4000) samples.push({ pid, thread, time, stack });
      samples.push({ pid, thread, time, event: "wall", weight: 50, state, span, holder, stack: state === "lock" ? [...stack, "shop.Stock/class"] : stack });
      if (pool === "http-") samples.push({ pid, thread, time, event: "alloc", weight: 512 * (1 + random.below(4)), stack: [...stack, "byte[]/class"] });
    }
  }
  samples.push({ pid: 7, thread: "timer", time: 9990, event: "wall", weight: 10_000, state: "idle", span: [0, 10_000], stack: ["shop.Timer.take"] });
  return recording({
    event: "cpu,wall,alloc", length: 10_000, samples, jvms: [{ pid: 7, main: "Shop", jdk: "21" }, { pid: 8, main: "Mail", jdk: "17" }],
    pauses: [{ time: 3000, length: 300 }, { pid: 8, time: 6000, length: 100 }], readings: [2, 4, 6].map(second => ({ time: 1000 * second, heap: second << 20 })),
  });
}
const main = once(() => mixed(1));

const PAGES = [
  { name: "a recording", seed: 1, page: once(() => flame(main())), input: main },
  { name: "its waits", seed: 2, page: once(() => flame(main(), "-e", "wall")), input: main },
  { name: "a comparison", seed: 3, page: once(() => flame(main(), "--base", mixed(2))) },
];

/** Runs in the browser. The threads that are ticked in the list, as [pid, name]. */
async function chosenThreads() {
  document.getElementById("threads").open = true;
  while (!document.querySelector(".choice")) await new Promise(done => setTimeout(done));
  for (const opener of document.querySelectorAll(".opener[aria-expanded=false]:enabled")) opener.click();
  return [...document.querySelectorAll("#thread-list > li")].flatMap(jvm => [...jvm.querySelectorAll(".choice:has(.opener:disabled):has(:checked) label")]
    .map(label => [/\((\d+)\)/.exec(jvm.querySelector("label").title)[1], label.title]));
}

const SCALES = { ms: 1, s: 1000, min: 60_000, B: 1, KiB: 1024, MiB: 1 << 20 };

/** A count is exact, and a figure with a unit has three digits. */
function assertFigure(text, wanted, what) {
  const [, figure, unit] = /^([\d,.]+)(?: (ms|s|min|B|KiB|MiB)\b)?/.exec(text), shown = Number(figure.replaceAll(",", "")) * (SCALES[unit] ?? 1);
  ok(Math.abs(shown - wanted) <= (unit ? 0.0051 * wanted : 0), `${what} is ${text} on the page, and ${wanted} in summary`);
}

/** The methods' own and total amounts, which summary gives for one JVM at a time. */
function summarise(input, event, fields, threads) {
  const range = ["from", "to"].flatMap(end => fields.has(end) ? [`--${end}`, fields.get(end)] : []), sums = { total: 0, methods: new Map() };
  for (const pid of new Set(threads.map(([jvm]) => jvm))) {
    const pattern = `^(${threads.filter(([jvm]) => jvm === pid).map(([, name]) => name).join("|")})$`;
    let summary;
    try {
      summary = JSON.parse(perfJava("summary", "--json", "-i", input, "-e", event, ...range, "--jvm", pid, "--thread", pattern));
    } catch (error) {
      if (!/is in that selection/.test(error.message)) throw error;
      continue;
    }
    sums.total += summary.total;
    for (const { name, own, total } of summary.methods) sums.methods.set(name, [own, total].map((amount, at) => amount + (sums.methods.get(name)?.[at] ?? 0)));
  }
  return sums;
}

async function checkFigures(tab, page, input, selection) {
  await tab.open(page, { hash: `#${selection}&view=methods&launcher=1&merged=1`, size: SIZE });
  const event = await tab.text("#events [aria-pressed=true]"), rows = await tab.page.evaluate(() =>
    Array.from(document.querySelectorAll("#method-table tbody tr"), row => Array.from(row.cells, cell => cell.textContent)));
  const { total, methods } = summarise(input, event, new URLSearchParams(selection), await tab.page.evaluate(chosenThreads));
  assertFigure(await tab.text("#summary"), total, "the total");
  const shown = rows.filter(([name]) => !/\(\d+\)$/.test(name));
  deepEqual(shown.map(([name]) => name).sort(), [...methods.keys()].sort());
  for (const [name, own, , all] of shown) {
    assertFigure(own, methods.get(name)[0], `the own amount of ${name}`);
    assertFigure(all, methods.get(name)[1], `the total of ${name}`);
  }
}

/** The part of an address that chooses samples. */
const selectionOf = hash => String(new URLSearchParams([...new URLSearchParams(hash.slice(1))].filter(([key]) => /^(event|from|to|only|hide|idle)$/.test(key))));

async function walk(tab, page, input, seed) {
  const random = randomOf(seed), trail = [], checked = new Set();
  let upTo = STEPS;
  try {
    await tab.open(page, { size: SIZE });
    while (trail.length < STEPS) {
      const step = { words: "" };
      trail.push(step);
      await takeStep(tab, random, words => { step.words = words; });
      Object.assign(step, await tab.page.evaluate(viewOf, /^key [nN]$/.test(step.words)));
    }
    for (const [at, { hash, view }] of trail.entries()) {
      upTo = at + 1;
      if (checked.has(hash + JSON.stringify(view))) continue;
      checked.add(hash + JSON.stringify(view));
      await tab.open(page, { hash, size: SIZE });
      deepEqual(view, (await tab.page.evaluate(viewOf, "status" in view)).view);
      if (input && !checked.has(selectionOf(hash))) await checkFigures(tab, page, input, selectionOf(hash));
      checked.add(selectionOf(hash));
    }
    equal(new Set(trail.map(({ hash }) => hash)).size > STEPS / 6, true, "the walk went nowhere");
  } catch (error) {
    const steps = trail.slice(0, upTo).map(({ words, hash }, at) => `${at + 1}. ${words}: ${hash}`);
    throw new Error([`PAGE_SEEDS=${seed} failed after these steps:`, ...steps, error.stack].join("\n"), { cause: error });
  }
}

const [first, last = first] = process.env.PAGE_SEEDS?.split("-").map(Number) ?? [];
for (const { name, seed, page, input } of PAGES) {
  for (let each = first ?? seed; each <= (last ?? seed); each++)
    test(`walks: in ${name}, each view is that of its address, with seed ${each}`, tab => walk(tab, page(), input?.(), each));
}
