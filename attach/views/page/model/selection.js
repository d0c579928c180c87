/* Which samples count and which frames show, and the weight that this leaves at each node. */
/* global KINDS, KIND, STATES, STATE, STATE_BITS, IS_BASE, IS_IN_DOUBT, ROLE */
/* exported Weights, sumRange, selectThreads, shownNodes, shownAt, namesAlong, hiddenThreads, threadTotals, idleThreads */

/** @typedef {{total: number, baseTotal: number}} Sums */

/** A wait under one of these is for an answer or a device, and not for work. */
const TRANSFER = /^(?:java\.io|java\.net|sun\.nio\.ch)\..*\.(?:read|write|connect|force|sync)/;
/** A timer's ticks cost less than this share of a thread's time. */
const IDLE_SHARE = 0.01;
/** On a full machine each tick also queues for a CPU. */
const STARVED_SHARE = 0.1;

/** The weight of some samples, by node. As Sums, it is that of all of them. */
class Weights {
  /**
   * @param {Profile} profile
   * @param {Float64Array} subtree has the weights of the leaves, and gets those of the other nodes
   */
  constructor(profile, subtree) {
    const { parent, end, group, count } = profile;
    for (let node = count - 1; node > 0; node--) subtree[parent[node]] += subtree[node];
    this.profile = profile;
    this.subtree = subtree;
    this.total = 0;
    this.baseTotal = 0;
    /** @type {Sums} the part whose inlining is in doubt */
    this.doubted = { total: 0, baseTotal: 0 };
    for (let node = 1; node < count; node = end[node]) {
      const side = group[node] & IS_BASE ? "baseTotal" : "total";
      this[side] += subtree[node];
      if (group[node] & IS_IN_DOUBT) this.doubted[side] += subtree[node];
    }
    /** @type {number[] | null} */
    this.knownLeaves = null;
  }

  /** The nodes at which samples end. */
  get leaves() {
    if (this.knownLeaves) return this.knownLeaves;
    const { subtree, profile: { leafNodes } } = this, leaves = [];
    for (let leaf = 0; leaf < leafNodes.length; leaf++) if (subtree[leafNodes[leaf]]) leaves.push(leafNodes[leaf]);
    return this.knownLeaves = leaves;
  }

  /**
   * Only the samples that pass through one of these.
   * @param {number[]} nodes
   */
  within(nodes) {
    const { subtree, profile: { count, end } } = this, kept = new Float64Array(count);
    for (const top of nodes) for (let node = top; node < end[top]; node++) if (end[node] === node + 1) kept[node] = subtree[node];
    return new Weights(this.profile, kept);
  }
}

/**
 * The weight in the first part of a span. It rounds as span_cut does, so that the page and the commands agree.
 * @type {(part: number, length: number, weight: number) => number}
 */
function weightWithin(part, length, weight) {
  return part <= 0 ? 0 : part >= length ? weight : Math.round(weight * part / length);
}

/**
 * The weight in a range, by leaf. The times of a comparison's base are another recording's, so the range leaves it whole.
 * @param {Profile} profile
 * @param {TimeRange | null} range
 */
function sumRange({ leafNodes, sampleLeaf, sampleWeight, sampleTime, sampleLength, sampleGroup }, range) {
  const sums = new Float64Array(leafNodes.length), from = range?.[0] ?? 0, to = range?.[1] ?? Infinity;
  for (let sample = 0; sample < sampleLeaf.length; sample++) {
    const time = sampleTime[sample], length = sampleLength[sample], weight = sampleWeight[sample];
    if (length) sums[sampleLeaf[sample]] += weightWithin(to - time, length, weight) - weightWithin(from - time, length, weight);
    else if ((time >= from && time < to) || sampleGroup[sample] & IS_BASE) sums[sampleLeaf[sample]] += weight;
  }
  return sums;
}

/**
 * @param {Profile} profile
 * @param {Float64Array} sums by leaf
 * @param {Uint8Array} hidden by thread
 */
function selectThreads(profile, sums, hidden) {
  const { leafNodes, thread } = profile, kept = new Float64Array(profile.count);
  for (let leaf = 0; leaf < leafNodes.length; leaf++) if (!hidden[thread[leafNodes[leaf]]]) kept[leafNodes[leaf]] = sums[leaf];
  return new Weights(profile, kept);
}

/**
 * By thread, of the main side.
 * @param {Profile} profile
 * @param {Float64Array} sums by leaf
 */
function threadTotals({ threads, thread, group, leafNodes }, sums) {
  const totals = new Float64Array(threads.length);
  for (let leaf = 0; leaf < leafNodes.length; leaf++) if (!(group[leafNodes[leaf]] & IS_BASE)) totals[thread[leafNodes[leaf]]] += sums[leaf];
  return totals;
}

/**
 * The threads that only wait for work, throughout; none if all do, as nothing would be left to show. In a recording without kinds of waits, their frames must tell.
 * @param {Profile} profile
 */
function idleThreads({ hasStates, hasKinds, threads, sampledThreads, names, name, thread, sampleWeight, sampleThread, sampleGroup }) {
  if (!hasStates) return [];
  const times = threads.map(() => STATES.map(() => 0)), transfers = new Uint8Array(threads.length);
  sampleThread.forEach((index, sample) => { times[index][sampleGroup[sample] & STATE_BITS] += sampleWeight[sample]; });
  const isTransfer = Uint8Array.from(names, text => Number(TRANSFER.test(text)));
  for (let node = 1; node < name.length; node++) transfers[thread[node]] |= isTransfer[name[node]];
  const idle = times.flatMap((time, index) => {
    const all = time.reduce((a, b) => a + b);
    const busy = time[STATE.running] + time[STATE.pinned] + (hasKinds ? time[STATE.waiting] + time[STATE.network] + time[STATE.disk] : 0);
    const delayed = time[STATE.queued] + time[STATE.carrier] + time[STATE.throttled] + time[STATE.paused];
    return (hasKinds || !transfers[index]) && !time[STATE.blocked] && busy < IDLE_SHARE * all && delayed < STARVED_SHARE * all ? [index] : [];
  });
  return idle.length < sampledThreads.length ? idle : [];
}

/**
 * By thread: those that the reader has hidden, and the idle ones unless they are wanted.
 * @type {(profile: Profile, hidden: Uint8Array, showsIdle: boolean) => Uint8Array}
 */
function hiddenThreads({ idleThreads: idle }, hidden, showsIdle) {
  if (showsIdle || !idle.length) return hidden;
  const all = hidden.slice();
  for (const thread of idle) all[thread] = 1;
  return all;
}

/**
 * By node, the name under which it shows, or 0. The weight of a frame that does not show goes to its caller. A sample that has no
 * caller left, and no thread, shows under a name that says so.
 * @param {Profile} profile
 * @param {boolean} java
 * @param {boolean} launcher
 * @param {boolean} pooled
 * @param {boolean} merged
 * @param {number} kept the name of a thread or a pool that shows although threads are merged, or 0
 */
function shownNodes(profile, java, launcher, pooled, merged, kept) {
  const { count, end, role, kind, name, thread, poolNames } = profile, shown = name.slice();
  const hidesKind = Uint8Array.from(KINDS, ({ isJava }, index) => Number(index >= KIND.holder || (java && !isJava)));
  if (java || profile.hasHolders) for (let node = 1; node < count; node++) if (hidesKind[kind[node]]) shown[node] = 0;
  for (let node = 1; node < count; node = role[node] === ROLE.frame ? end[node] : node + 1) {
    const own = (role[node] === ROLE.thread && pooled && poolNames[thread[node]]) || name[node];
    if (role[node] === ROLE.thread) shown[node] = !merged || own === kept ? own : 0;
    else if (role[node] === ROLE.launcher) shown[node] = launcher && !java ? own : 0;
    else if (role[node] === ROLE.jvm) shown[node] = own;
  }
  for (let node = 1; node < count; node = shown[node] && role[node] !== ROLE.jvm ? end[node] : node + 1)
    if (!shown[node] && end[node] === node + 1) shown[node] = java ? profile.noJavaName : profile.noFramesName;
  return shown;
}

/**
 * The names that show on the way from the root to a node.
 * @type {(profile: Profile, shown: Uint32Array, node: number) => number[]}
 */
function namesAlong({ parent }, shown, node) {
  const path = [];
  for (; node; node = parent[node]) if (shown[node]) path.push(shown[node]);
  return path.reverse();
}

/**
 * The node, or else its nearest caller that shows, or else 0.
 * @param {Profile} profile
 * @param {Uint32Array} shown
 * @param {number} node
 */
function shownAt({ parent }, shown, node) {
  while (node && !shown[node]) node = parent[node];
  return node;
}
