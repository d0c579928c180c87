/* What `perf-java why` finds, and the view of the page that shows each finding. page_findings.c writes them. */
/* global Address, rangeOf, formatSeconds */
/* exported addressOfFinding, whenOf, remarkOf */

/**
 * @typedef {object} Finding
 * @property {string} text
 * @property {string} detail where in the code, and who caused it; can be empty
 * @property {number} from milliseconds after the start
 * @property {number} to
 * @property {string} event the one that shows it, as -e takes it
 * @property {number} pid
 * @property {string} jvm empty if there is only one
 * @property {string} pool a Thread's pool or name; empty for all threads
 * @property {string} method can be empty
 */

/** @typedef {{findings: Finding[], growth: string[], unjudged: string[]}} Diagnosis Several JVMs can repeat a sentence on what could not be judged. */

/** The strip is magnified for a range that is a smaller share of it than this. */
const NARROWEST_RANGE = 1 / 20;

/** @type {(finding: Finding, clock: Clock) => string} */
function whenOf({ from, to }, clock) {
  // To the nearest second, as the command gives them.
  const [first, last] = [from, to].map(time => clock.timeOfDay(time + 500, 1000));
  return first ? `${first}–${last}` : `${formatSeconds(from)}–${formatSeconds(to)} s`;
}

/** @param {Diagnosis} diagnosis */
function remarkOf({ findings, growth, unjudged }) {
  const verdict = findings.length || growth.length ? growth.map(sentence => `${sentence} `).join("") : "Nothing stands out. ";
  return (verdict + (unjudged.length ? `Could not be judged: ${[...new Set(unjudged)].join(" ")}` : "")).trim();
}

/**
 * A search for just this method, with or without its parameters and its lines. Empty if no frame has it.
 * @param {string[]} names
 * @param {string} method
 */
function searchFor(names, method) {
  const pattern = `^${method.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}(\\(.*\\))?(:\\d+)?$`, exact = new RegExp(pattern);
  const alike = method ? names.filter(name => name.toLowerCase().includes(method.toLowerCase())) : [];
  const same = alike.filter(name => exact.test(name));
  return !same.length ? "" : same.length === alike.length ? method : pattern;
}

/**
 * Without the #. What the page does not hold of a finding is left out, so that the link never leads to an empty graph.
 * @param {Finding} finding
 * @param {Profile[]} profiles
 */
function addressOfFinding({ from, to, event, pid, pool, method }, profiles) {
  const [profile = profiles[0]] = [event, "wall"].flatMap(name => profiles.filter(other => other.event.startsWith(name)));
  const { threads, extent, sampledThreads: sampled } = profile, address = new Address(profile, profiles.length > 1), state = address.read("");
  const ofJvm = sampled.filter(thread => [0, pid].includes(threads[thread].pid));
  const ofPool = ofJvm.filter(thread => threads[thread].pool === pool || threads[thread].name === pool);
  const chosen = [ofPool, ofJvm].find(some => some.length) ?? sampled;
  if (chosen.length < sampled.length) state.hidden.fill(1);
  for (const thread of chosen) state.hidden[thread] = 0;

  const length = to - from, search = searchFor(profile.names, method);
  const isNarrow = length < NARROWEST_RANGE * (extent[1] - extent[0]);
  return address.write({
    ...state,
    range: rangeOf(profile, formatSeconds(from), formatSeconds(to)),
    span: isNarrow ? rangeOf(profile, formatSeconds(from - 2 * length), formatSeconds(to + 2 * length)) : null,
    idle: ofPool.some(thread => profile.idleThreads.includes(thread)),
    merged: chosen.length > 1,
    search,
    match: search ? 1 : 0,
  });
}
