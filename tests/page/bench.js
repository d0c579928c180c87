// The page's part of `make bench`.
//   bench.js write PATH SAMPLES   writes ten minutes of 20 JVMs, with 100,000 distinct stacks
//   bench.js time PAGE            prints "BROWSER MILLISECONDS WHAT" for loading, and for the answer to each action
import { pathToFileURL } from "node:url";
import { BROWSERS, launch, pathOf } from "./browsers.js";
import { writeRecording } from "./recording.js";

const JVMS = 20, THREADS = 8, STACKS = 100_000, METHODS = 10_000, LENGTH = 600_000, ROUNDS = 5;

let seed = 1;
const random = () => (seed = seed * 48271 % 2147483647) / 2147483647;
const below = limit => Math.floor(random() * limit);

/** Each leaves an earlier one of its JVM at some depth, and goes on through the same call graph. They are about 45 deep. */
function makeStacks() {
  const nameOf = method => `com.example.shop.part${method % 40}.Service${method >> 3}.method${method}`;
  const calls = Array.from({ length: METHODS }, (_, method) =>
    Array.from({ length: 12 }, () => ({ frame: `${nameOf(method)}:${1 + below(500)}`, callee: below(METHODS) })));
  const stacks = [], known = new Set();
  while (stacks.length < STACKS) {
    const jvm = stacks.length % JVMS, earlier = stacks[jvm + JVMS * below(Math.floor(stacks.length / JVMS))];
    const steps = earlier?.steps.slice(0, Math.ceil(earlier.steps.length * random() ** 0.25)) ?? [];
    for (const depth = 25 + below(40); steps.length < depth;) steps.push(calls[steps.at(-1)?.callee ?? 0][Math.floor(12 * random() ** 3)]);
    const stack = steps.map(step => step.frame), thread = `http-${earlier && random() < 0.99 ? earlier.thread.slice(5) : below(THREADS)}`;
    const key = `${jvm} ${thread} ${steps.slice(0, -1).map(step => step.callee)}`;
    if (!known.has(key)) stacks.push({ steps, stack, thread, pid: 1000 + jvm });
    known.add(key);
  }
  return stacks;
}

function* makeSamples(count) {
  const stacks = makeStacks(), period = Math.floor(count / STACKS);
  for (let sample = 0; sample < count; sample++) {
    const { stack, thread, pid } = stacks[sample % period ? Math.floor(STACKS * random() ** 4) : sample / period % STACKS];
    yield { stack, thread, pid, time: sample * LENGTH / count };
  }
}

/** Runs in the browser. Each action is timed until the frame that shows its result has been drawn. */
async function timeActions(round) {
  const byId = id => document.getElementById(id), times = {};
  const painted = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));
  const fill = (id, value, type) => Object.assign(byId(id), { value }).dispatchEvent(new Event(type));
  const press = key => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const actions = {
    "select a range": () => fill("from", 10 + round, "change"),
    "open the threads": () => byId("threads-label").click(),
    "hide a JVM": () => document.querySelector(".choice input").click(),
    "close the threads": () => press("Escape"),
    "Java only": () => press("j"),
    "move": () => press("ArrowUp"),
    "zoom": () => press("Enter"),
    "zoom out": () => press("Escape"),
    "search": () => fill("search", `method${round + 1}`, "input"),
    "next match": () => press("n"),
    "clear the search": () => press("Escape"),
    "reversed view": () => press("r"),
    "table of methods": () => press("m"),
    "open a method": () => document.querySelectorAll("#method-table tbody tr")[round].click(),
    "its callers": () => press("c"),
    "flame graph": () => press("f"),
  };
  for (const [name, action] of Object.entries(actions)) {
    await new Promise(done => setTimeout(done, 150));
    const start = performance.now();
    action();
    await painted();
    times[name] = performance.now() - start;
  }
  return times;
}

/** Runs in the browser. */
async function timeLoading() {
  while (!document.querySelector("#summary")?.textContent) await new Promise(done => setTimeout(done, 5));
  await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
  return performance.now();
}

async function timePage(browserName, path) {
  const browser = await launch(browserName), rounds = [];
  try {
    for (let round = 0; round < ROUNDS; round++) {
      const page = await browser.newPage();
      await page.setViewport({ width: 1400, height: 900 });
      await page.goto(pathToFileURL(path).href);
      rounds.push({ load: await page.evaluate(timeLoading), ...await page.evaluate(timeActions, round) });
      await page.close();
    }
  } finally {
    await browser.close();
  }
  for (const name of Object.keys(rounds[0]))
    console.log(browserName, Math.round(rounds.map(times => times[name]).sort((a, b) => a - b)[ROUNDS >> 1]), name);
}

const [command, path, count] = process.argv.slice(2);
if (command === "write") {
  const jvms = Array.from({ length: JVMS }, (_, jvm) => ({ pid: 1000 + jvm, main: "Shop", jdk: "21" }));
  writeRecording(path, { length: LENGTH, jvms, samples: makeSamples(Number(count)) });
} else {
  for (const name of BROWSERS.filter(pathOf)) await timePage(name, path);
}
