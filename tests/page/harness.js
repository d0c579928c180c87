// Runs each test in each browser, and prints TAP. A test also fails if the page logs an error or tries a request.
import assert from "node:assert/strict";
import { BROWSERS, launch, pathOf } from "./browsers.js";
import { Tab } from "./tab.js";

const TEST_MS = 90_000;
/** Each may have taken until a deadline. */
const MOST_FAILURES = 8;
const tests = [];
let reported = 0;

export function test(name, body) {
  tests.push({ name, body });
}

function report(browserName, name, error) {
  console.log(`${error ? "not ok" : "ok"} ${++reported} page in ${browserName}: ${name}`);
  if (!error) return;
  console.log(String(error.stack).replace(/^/gm, "# "));
  process.exitCode = 1;
}

async function runTest(tab, body) {
  let timer;
  try {
    await Promise.race([body(tab), new Promise((_, reject) => { timer = setTimeout(reject, TEST_MS, new Error("timed out")); })]);
    assert.deepEqual(tab.errors, []);
  } finally {
    clearTimeout(timer);
  }
}

/** A new tab costs more than most tests, so one serves until a test fails in it. */
async function runIn(browserName, chosen) {
  if (!pathOf(browserName)) {
    for (const { name } of chosen) report(browserName, `${name} # skip ${browserName} is not on PATH`);
    return;
  }
  const browser = await launch(browserName);
  try {
    let tab, failures = 0;
    for (const { name, body } of chosen) {
      if (failures === MOST_FAILURES) throw new Error(`gave up on ${browserName}`);
      tab ??= await Tab.create(browser, browserName);
      const error = await runTest(tab, body).catch(thrown => thrown);
      report(browserName, name, error);
      if (error) [tab, failures] = [undefined, failures + 1];
    }
  } finally {
    await browser.close();
  }
}

/** words choose among the browsers and, as patterns, among the tests. */
export async function runTests(words) {
  const named = BROWSERS.filter(name => words.includes(name)), browsers = named.length ? named : BROWSERS;
  const chosen = tests.filter(({ name }) => words.every(word => named.includes(word) || new RegExp(word).test(name)));
  console.log(`1..${browsers.length * chosen.length}`);
  await Promise.all(browsers.map(name => runIn(name, chosen).catch(error => report(name, "the browser", error))));
}
