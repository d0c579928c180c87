/* What `perf-java why` finds, and the view of the page that shows each finding. page_findings.c writes them. */
/* global Address, rangeOf, formatSeconds */
/* exported addressOfFinding */

/**
 * @typedef {object} Finding
 * @property {string} when
 * @property {string} text
 * @property {string} detail where in the code, and who caused it; can be empty
 * @property {number} from milliseconds after the start
 * @property {number} to
 * @property {string[]} events those that show it, the best first
 * @property {number} pid
 * @property {string} pool as a Thread's; empty for all threads
 * @property {string} method can be empty
 */

/** @typedef {{findings: Finding[], remark: string}} Diagnosis remark says that nothing stands out, and what could not be judged. */

/** The strip is magnified for a range that is a smaller share of it than this. */
const NARROWEST_RANGE = 1 / 20;

/**
 * A search for just this method, with or without its lines. Empty if no frame has it.
 * @param {string[]} names
 * @param {string} method
 */
function searchFor(names, method) {
  const pattern = `^${method.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}(:\\d+)?$`, exact = new RegExp(pattern);
  const alike = method ? names.filter(name => name.toLowerCase().includes(method.toLowerCase())) : [];
  const same = alike.filter(name => exact.test(name));
  return !same.length ? "" : same.length === alike.length ? method : pattern;
}

/**
 * Without the #. What the page does not hold of a finding is left out, so that the link never leads to an empty graph.
 * @param {Finding} finding
 * @param {Profile[]} profiles
 */
function addressOfFinding({ from, to, events, pid, pool, method }, profiles) {
  const [profile = profiles[0]] = events.flatMap(event => profiles.filter(other => other.event.startsWith(event)));
  const { threads, extent } = profile, address = new Address(profile, profiles.length > 1), state = address.read("");
  const sampled = [...new Set(profile.leafNodes.map(node => profile.thread[node]))];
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
    merged: chosen.length > 1,
    search,
    reveals: search !== "",
  });
}
