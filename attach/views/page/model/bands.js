/*
 * What the strip's colours stand for. A machine that is busy throughout has a flat strip, whatever it is busy with. So the
 * colours go to the frames whose samples bunch up in time the most, and at other times than the rest.
 */
/* global STATES, STATE_ORDER, STATE_BITS, IS_BASE, KIND, KINDS, ROLE, isOfJdk, shortName */
/* exported pickSamples, bunchedNames, nameBands, stateBands, focusBands, sumOverTime */

/**
 * @typedef {object} Bands
 * @property {{colour: string, label: string}[]} entries from the bottom up
 * @property {Uint8Array} of by node
 */

/** @typedef {{node: number, period: number}} PickedSample */

const MOST_BANDS = 5;
/** Counts of picks have 16 bits. */
const MOST_PICKS = 4096;
const PERIODS = 24;
/** For a frame that runs evenly the score is about 12, and above this for less than one in a million. */
const LEAST_SCORE = 40;
/** A method stands in for a frame that leads to it if it has this share of that frame's score. */
const STAND_IN_SHARE = 0.5;
/** Two frames have other samples if fewer than this share are common, and the same if all but this share are. */
const OVERLAP = 0.2;

/**
 * Samples at even steps of weight, each with the period of the recording that it falls in.
 * @param {Profile} profile
 * @param {Uint8Array} hidden by thread
 */
function pickSamples(profile, hidden) {
  const { leafNodes, sampleLeaf, sampleWeight, sampleTime, sampleLength, sampleThread, sampleGroup, extent: [from, to], unit } = profile;
  const sumShown = (/** @type {ArrayLike<number>} */ byThread) => Array.from(byThread).reduce((sum, amount, thread) => hidden[thread] ? sum : sum + amount, 0);
  const total = sumShown(profile.threadSamples.weights), count = sumShown(profile.threadSamples.counts);
  const picks = [], step = total / Math.min(count, MOST_PICKS);
  for (let sample = 0, due = -step / 2; total && sample < sampleLeaf.length; sample++) {
    if (hidden[sampleThread[sample]] || sampleGroup[sample] & IS_BASE) continue;
    for (due += sampleWeight[sample]; due > 0; due -= step) {
      const offset = sampleLength[sample] ? sampleLength[sample] * (1 - due / sampleWeight[sample]) : unit === "millisecond" ? -due : 0;
      const time = Math.max(0, sampleTime[sample] + offset - from);
      picks.push({ node: leafNodes[sampleLeaf[sample]], period: Math.min(PERIODS - 1, Math.floor(time / (to - from) * PERIODS)) });
    }
  }
  return picks;
}

/** @type {(seen: number, expected: number) => number} */
const surprise = (seen, expected) => seen && seen * Math.log(seen / expected);

/**
 * The lesser of two log-likelihood ratios: against samples that are spread evenly, and against samples that come when the others do.
 * By the second, the frames of a server that every request passes through score nothing, however its load varies.
 * @param {Uint16Array} some counts by period
 * @param {number} count their sum
 * @param {Uint16Array} all likewise, with those
 * @param {number} allCount
 */
function bunching(some, count, all, allCount) {
  const share = count / allCount;
  let unevenness = 0, difference = 0;
  for (let at = 0; at < PERIODS; at++) unevenness += surprise(some[at], count / PERIODS);
  if (unevenness <= LEAST_SCORE) return 0;
  for (let at = 0; at < PERIODS; at++) difference += surprise(some[at], share * all[at]) + surprise(all[at] - some[at], (1 - share) * all[at]);
  return Math.min(unevenness, difference);
}

/**
 * Calls visit once for each name that shows in each pick's stack, with its innermost node.
 * @type {(profile: Profile, picks: PickedSample[], shown: Uint32Array, visit: (name: number, node: number, index: number) => void) => void}
 */
function visitNames({ parent, names }, picks, shown, visit) {
  const latestPick = new Int32Array(names.length).fill(-1);
  for (let index = 0; index < picks.length; index++) {
    for (let node = picks[index].node; node; node = parent[node]) {
      const name = shown[node];
      if (name && latestPick[name] !== index) visit(name, node, latestPick[name] = index);
    }
  }
}

/**
 * The frames that bunch up, those with the highest score first, each with the indices of its picks.
 * @param {Profile} profile
 * @param {PickedSample[]} picks
 * @param {Uint32Array} shown by node
 */
function bunchedFrames(profile, picks, shown) {
  const { names, depth, kind } = profile, counts = new Uint16Array(names.length), periods = new Uint16Array(PERIODS * names.length);
  const all = new Uint16Array(PERIODS), firstNodes = /** @type {number[]} */ ([]);
  for (const { period } of picks) all[period]++;
  visitNames(profile, picks, shown, (name, node, index) => {
    if (!counts[name]++) firstNodes.push(node);
    periods[PERIODS * name + picks[index].period]++;
  });
  /** @type {Map<number, {node: number, indices: number[], score: number}>} by name */
  const frames = new Map();
  for (const node of firstNodes) {
    const name = shown[node];
    if (counts[name] * Math.log(PERIODS) <= LEAST_SCORE) continue;
    // Of a chain of calls with the same samples, the outermost comes first.
    const favour = (KINDS[kind[node]].isJava ? 1 : 0.9) - Math.min(depth[node], 100) / 2000;
    const score = favour * bunching(periods.subarray(PERIODS * name, PERIODS * (name + 1)), counts[name], all, picks.length);
    if (score > LEAST_SCORE) frames.set(name, { node, indices: [], score });
  }
  if (frames.size) visitNames(profile, picks, shown, (name, _node, index) => frames.get(name)?.indices.push(index));
  return [...frames.values()].sort((a, b) => b.score - a.score);
}

/**
 * The names that tell most about when a sample was taken, and that mostly have no samples in common. The outer frames of such samples
 * are a framework's, so the name is that of the innermost method outside the JDK which explains most of the bunching.
 * @param {Profile} profile
 * @param {PickedSample[]} picks
 * @param {Uint32Array} shown by node
 */
function bunchedNames(profile, picks, shown) {
  const { names, depth, kind, role } = profile, frames = bunchedFrames(profile, picks, shown), taken = new Uint8Array(picks.length), chosen = [];
  const methods = frames.filter(({ node }) => role[node] === ROLE.frame && kind[node] <= KIND.lastMethod && !isOfJdk(names[shown[node]]));
  /** @type {(indices: number[], marks: Uint8Array) => number} */
  const markedShare = (indices, marks) => indices.reduce((sum, index) => sum + marks[index], 0) / indices.length;
  for (const frame of frames) {
    if (markedShare(frame.indices, taken) > OVERLAP) continue;
    const own = new Uint8Array(picks.length);
    for (const index of frame.indices) own[index] = 1;
    const { node, indices } = methods
      .filter(other => other.score >= STAND_IN_SHARE * frame.score && markedShare(other.indices, own) > 1 - OVERLAP && markedShare(other.indices, taken) <= OVERLAP)
      .reduce((inner, other) => depth[other.node] > depth[inner.node] ? other : inner, frame);
    for (const index of indices) taken[index] = 1;
    if (chosen.push(shown[node]) === MOST_BANDS) break;
  }
  return chosen;
}

/**
 * @param {Profile} profile
 * @param {number[]} chosen names
 * @param {Uint32Array} shown by node
 * @returns {Bands}
 */
function nameBands({ count, parent, names }, chosen, shown) {
  const rest = chosen.length, of = new Uint8Array(count), bandOfName = new Uint8Array(names.length).fill(rest);
  chosen.forEach((index, band) => { bandOfName[index] = band; });
  of[0] = rest;
  for (let node = 1; rest && node < count; node++) of[node] = Math.min(of[parent[node]], bandOfName[shown[node]]);
  const entries = chosen.map((index, band) => ({ colour: `band-${band}`, label: shortName(names[index]) }));
  return { entries: [...entries, { colour: "band-rest", label: rest ? "The rest" : "All samples" }], of };
}

/**
 * Idle waiting is most of it, and goes on top.
 * @param {Profile} profile
 * @returns {Bands}
 */
function stateBands({ group }) {
  return { entries: STATE_ORDER.map(state => STATES[state]), of: group.map(bits => STATE_ORDER.indexOf(bits & STATE_BITS)) };
}

/**
 * Tells the samples of a zoom and a search from the rest. The zoom goes by its path, as it may have nodes outside the range.
 * @param {Profile} profile
 * @param {Uint32Array} shown
 * @param {number[]} zoom
 * @param {Search | null} search
 * @returns {Bands}
 */
function focusBands({ count, parent, end, names }, shown, zoom, search) {
  const of = new Uint8Array(count).fill(zoom.length ? 1 : 0), reached = new Uint32Array(zoom.length && count);
  for (let node = 1; zoom.length && node < count;) {
    const before = reached[parent[node]], isOnPath = !shown[node] || shown[node] === zoom[before];
    reached[node] = before + (shown[node] ? 1 : 0);
    if (isOnPath && reached[node] === zoom.length) of.fill(0, node, end[node]);
    node = isOnPath && reached[node] < zoom.length ? node + 1 : end[node];
  }
  for (let node = 1; search && node < count; node++) of[node] |= search.inStack[node] ^ 1;
  const focus = search ? { colour: "match", label: "Search match" } : { colour: "band-1", label: shortName(names[zoom[zoom.length - 1]]) };
  return { entries: [focus, { colour: "band-rest", label: "The rest" }], of };
}

/**
 * For each step of time, the weight of each band.
 * @param {Profile} profile
 * @param {Uint8Array} hidden by thread
 * @param {Bands} bands
 * @param {TimeRange} span
 * @param {number} step in milliseconds
 */
function sumOverTime(profile, hidden, { entries, of }, [from, to], step) {
  const { leafNodes, sampleLeaf, sampleWeight, sampleTime, sampleLength, sampleThread, sampleGroup, unit } = profile;
  const width = entries.length, sums = new Float64Array(Math.ceil((to - from) / step) * width), lasts = unit === "millisecond";
  const bandOfLeaf = new Uint8Array(leafNodes.length);
  for (let leaf = 0; leaf < leafNodes.length; leaf++) bandOfLeaf[leaf] = of[leafNodes[leaf]];
  for (let sample = 0; sample < sampleLeaf.length; sample++) {
    if (hidden[sampleThread[sample]] || sampleGroup[sample] & IS_BASE) continue;
    const time = sampleTime[sample], band = bandOfLeaf[sampleLeaf[sample]];
    if (!lasts) {
      if (time >= from && time < to) sums[Math.floor((time - from) / step) * width + band] += sampleWeight[sample];
      continue;
    }
    // A wait without a span, from an older recording, was written at its end.
    const length = sampleLength[sample] || sampleWeight[sample], start = sampleLength[sample] ? time : time + 1 - length;
    const first = Math.max(from, start) - from, last = Math.min(to, start + length) - from, density = sampleWeight[sample] / length;
    for (let column = Math.floor(first / step); first < last && column * step < last; column++)
      sums[column * width + band] += density * (Math.min(last, (column + 1) * step) - Math.max(first, column * step));
  }
  return sums;
}
