/*
 * The profile, and the sums that the views show. Nothing here touches the document.
 *
 * html.c writes {title, event, unit, differential, names, frameless, nodes, waiting}. names[0] is "all", the root's name.
 * event is empty if unknown. unit, in the singular, is what "samples" stands for here. frameless is
 * the root's self and base self.
 * nodes is a flat array of numbers: the count of nodes, root included, and then for each node
 * but the root, in pre-order with siblings sorted by name:
 *
 *   climb      0 for a child of the previous node, 1 for its sibling, 2 for its parent's sibling...
 *   name       an index into names
 *   mask       a bit for each way the frame ran, in the order of KINDS
 *   self       samples that end here
 *   base self  only if differential; not yet scaled to the main profile's total
 *   samples    only if the mask has several bits: one count for each, lowest bit first
 *
 * waiting has pairs: a node's number in that order, and the part of its self in which the thread was not running.
 *
 * Counts may be fractional. Stacks may be thousands deep, so nothing recurses.
 */
"use strict";
/* exported Profile, forwardRoot, reversedRoot, childrenOf, colourOf, KINDS, STATES, idleThreads */

/**
 * @typedef {{title: string, event: string, unit: string, differential: boolean, names: string[], frameless: number[],
 *   nodes: number[], waiting: number[]}} ProfileData
 */
/** @typedef {{name: number, self: number, total: number, baseSelf: number, baseTotal: number, mix: number[]}} Method */

/**
 * A box of a graph. There may be millions, so each is made only when its parent is shown.
 * @typedef {object} Frame
 * @property {number} name
 * @property {Frame | null} parent
 * @property {number} depth
 * @property {number} height rows beyond this one, on its longest stack
 * @property {number} total
 * @property {number} baseTotal
 * @property {number} start samples to its left
 * @property {number} baseStart
 * @property {number[]} mix samples by kind
 * @property {number[]} states samples by the state of their thread
 * @property {Frame[] | (() => Frame[])} children read it through childrenOf
 */

/** In the order of enum frame_kind. */
const KINDS = [
  { label: "compiled", colour: "java" },
  { label: "C1", colour: "java" },
  { label: "C2", colour: "java" },
  { label: "inlined", colour: "inlined" },
  { label: "interpreted", colour: "interpreted" },
  { label: "native", colour: "native" },
  { label: "JVM", colour: "jvm" },
  { label: "kernel", colour: "kernel" },
  { label: "other", colour: "other" },
  { label: "class", colour: "class" },
];

const STATES = [
  { label: "running", colour: "" },
  { label: "waiting", colour: "waiting" },
  { label: "blocked on a lock", colour: "blocked" },
  { label: "waiting for a CPU", colour: "queued" },
];
const [RUNNING, WAITING, BLOCKED, QUEUED] = STATES.keys();
const CLASS_MASK = 1 << KINDS.length - 1;
/** A wait under one of these is for an answer or a device, and not for work. */
const TRANSFER = /^(?:java\.io|java\.net|sun\.nio\.ch)\..*\.(?:read|write|connect|force|sync)/;
/** A timer's ticks cost less than this share of a thread's time. */
const IDLE_SHARE = 0.01;
/** On a full machine each tick also queues for a CPU. */
const STARVED_SHARE = 0.1;

const emptyMix = () => KINDS.map(() => 0);

/**
 * The dominant kind's colour. Kinds that share a colour count together.
 * @param {number[]} mix
 */
function colourOf(mix) {
  let best = "other", most = 0, sum = 0;
  KINDS.forEach(({ colour }, kind) => {
    sum = (colour === KINDS[kind - 1]?.colour ? sum : 0) + mix[kind];
    if (sum > most) [best, most] = [colour, sum];
  });
  return best;
}

/** Nodes are numbered in pre-order, so the subtree of a node is the range from it to end[node]. */
class Profile {
  /**
   * @param {ProfileData} data
   * @param {number[]} hidden the nodes of threads to leave out
   */
  constructor({ event, unit, names, frameless, nodes, waiting, differential }, hidden = []) {
    const count = nodes[0];
    this.unit = unit;
    this.names = names;
    this.differential = differential;
    this.count = count;
    this.name = new Uint32Array(count);
    this.parent = new Uint32Array(count);
    this.end = new Uint32Array(count);
    this.depth = new Uint32Array(count);
    this.height = new Uint32Array(count);
    this.mask = new Uint16Array(count);
    this.self = new Float64Array(count);
    this.baseSelf = new Float64Array(count);
    /** Where the samples of a node with several kinds start in mixes. */
    this.mixStart = new Uint32Array(count);
    /** @type {number[]} */
    this.mixes = [];
    this.decode(nodes);
    [this.self[0], this.baseSelf[0]] = frameless;

    this.total = this.self.slice();
    this.baseTotal = this.baseSelf.slice();
    this.sumSubtrees();
    this.hasStates = event === "wall" && !differential;
    /** For each state, the self of each node. */
    this.selfIn = this.hasStates ? this.splitByState(waiting) : [];
    for (const thread of hidden) {
      this.total[0] -= this.total[thread];
      for (const counts of [this.self, this.total, ...this.selfIn]) counts.fill(0, thread, this.end[thread]);
    }
    this.totalIn = this.selfIn.map(self => {
      const total = self.slice();
      for (let node = count - 1; node > 0; node--) total[this.parent[node]] += total[node];
      return total;
    });

    this.samples = this.total[0];
    this.baseSamples = this.baseTotal[0];
    /** What shares are shares of. Base counts are scaled to it, so that runs of different lengths compare. */
    this.whole = this.samples || this.baseSamples;
    for (let node = 0; differential && node < count; node++) {
      this.baseSelf[node] *= this.whole / this.baseSamples;
      this.baseTotal[node] *= this.whole / this.baseSamples;
    }
  }

  /** @param {number[]} nodes */
  decode(nodes) {
    for (let node = 1, at = 1; node < this.count; node++) {
      let parent = node - 1;
      for (let climb = nodes[at++]; climb > 0; climb--) parent = this.parent[parent];
      this.parent[node] = parent;
      this.depth[node] = this.depth[parent] + 1;
      this.name[node] = nodes[at++];
      const mask = this.mask[node] = nodes[at++];
      this.self[node] = nodes[at++];
      if (this.differential) this.baseSelf[node] = nodes[at++];
      this.mixStart[node] = this.mixes.length;
      if (mask & (mask - 1)) for (let bits = mask; bits; bits &= bits - 1) this.mixes.push(nodes[at++]);
    }
  }

  /** @param {number[]} waiting */
  splitByState(waiting) {
    const selfIn = STATES.map((_, state) => state === RUNNING ? this.self.slice() : new Float64Array(this.count));
    for (let at = 0; at < waiting.length; at += 2) {
      const node = waiting[at];
      const state = this.mask[node] & CLASS_MASK ? BLOCKED : this.names[this.name[node]] === "[waiting for a CPU]" ? QUEUED : WAITING;
      selfIn[RUNNING][node] -= waiting[at + 1];
      selfIn[state][node] += waiting[at + 1];
    }
    return selfIn;
  }

  sumSubtrees() {
    this.end[0] = this.count;
    for (let node = this.count - 1; node > 0; node--) {
      const parent = this.parent[node];
      this.end[node] ||= node + 1;
      this.end[parent] ||= this.end[node];
      this.height[parent] = Math.max(this.height[parent], this.height[node] + 1);
      this.total[parent] += this.total[node];
      this.baseTotal[parent] += this.baseTotal[node];
    }
  }

  /**
   * Adds samples to mix, split among the kinds as the node's own are.
   * @param {number[]} mix
   * @param {number} node
   * @param {number} samples
   */
  addMix(mix, node, samples) {
    const mask = this.mask[node];
    if (!(mask & (mask - 1))) {
      if (mask) mix[31 - Math.clz32(mask)] += samples;
      return;
    }
    let sum = 0;
    for (let bits = mask, at = this.mixStart[node]; bits; bits &= bits - 1) sum += this.mixes[at++];
    for (let kind = 0, at = this.mixStart[node]; kind < KINDS.length; kind++)
      if (mask >> kind & 1) mix[kind] += samples * this.mixes[at++] / sum;
  }

  /**
   * The samples whose stack has a match, each counted once.
   * @param {Uint8Array} matches by name
   */
  matched(matches) {
    let total = 0, baseTotal = 0;
    for (let node = 1; node < this.count;) {
      if (matches[this.name[node]]) {
        total += this.total[node];
        baseTotal += this.baseTotal[node];
        node = this.end[node];
      } else {
        node++;
      }
    }
    return { total, baseTotal };
  }

  /**
   * Sums nodes by a name. A node below another of its group adds no total, so recursion counts once.
   * @param {(node: number) => number} namedAfter the node that names this node's group, or 0 to leave it out
   * @returns {Method[]}
   */
  group(namedAfter) {
    /** @type {(Method | null)[]} */
    const methods = this.names.map(() => null);
    const countedUntil = new Uint32Array(this.names.length);
    for (let node = 1; node < this.count; node++) {
      const named = namedAfter(node);
      if (!named || !(this.total[node] + this.baseTotal[node])) continue;
      const name = this.name[named];
      const method = methods[name] ??= { name, self: 0, total: 0, baseSelf: 0, baseTotal: 0, mix: emptyMix() };
      method.self += this.self[node];
      method.baseSelf += this.baseSelf[node];
      this.addMix(method.mix, named, this.total[node] + this.baseTotal[node]);
      if (node < countedUntil[name]) continue;
      countedUntil[name] = this.end[node];
      method.total += this.total[node];
      method.baseTotal += this.baseTotal[node];
    }
    return methods.filter(method => method !== null);
  }

  methods() {
    return this.group(node => node);
  }

  /** @param {number} name */
  callers(name) {
    return this.group(node => this.name[node] === name ? this.parent[node] : 0);
  }

  /** @param {number} name */
  callees(name) {
    return this.group(node => this.parent[node] && this.name[this.parent[node]] === name ? node : 0);
  }
}

/**
 * @param {number} name
 * @param {Frame | null} parent
 * @returns {Frame}
 */
function newFrame(name, parent) {
  const depth = parent ? parent.depth + 1 : 0;
  return { name, parent, depth, height: 0, total: 0, baseTotal: 0, start: 0, baseStart: 0, mix: emptyMix(), states: [], children: [] };
}

/**
 * The nodes of the threads that only wait for work.
 * @param {Profile} profile
 */
function idleThreads({ hasStates, count, end, name, names, total, totalIn }) {
  const idle = [];
  for (let thread = 1; hasStates && thread < count; thread = end[thread]) {
    const isBusy = totalIn[BLOCKED][thread] > 0 || totalIn[RUNNING][thread] >= IDLE_SHARE * total[thread] ||
      totalIn[QUEUED][thread] >= STARVED_SHARE * total[thread];
    if (!isBusy && !name.subarray(thread, end[thread]).some(index => TRANSFER.test(names[index]))) idle.push(thread);
  }
  return idle;
}

/** @param {Frame} frame */
function childrenOf(frame) {
  if (typeof frame.children === "function") {
    frame.children = frame.children();
    let { start, baseStart } = frame;
    for (const child of frame.children) {
      child.start = start;
      child.baseStart = baseStart;
      start += child.total;
      baseStart += child.baseTotal;
    }
  }
  return frame.children;
}

/**
 * The graph whose children are callees.
 * @param {Profile} profile
 */
function forwardRoot(profile) {
  /** @type {(node: number, parent: Frame | null) => Frame} */
  const frameOf = (node, parent) => {
    const frame = newFrame(profile.name[node], parent);
    frame.total = profile.total[node];
    frame.baseTotal = profile.baseTotal[node];
    frame.height = profile.height[node];
    profile.addMix(frame.mix, node, 1);
    frame.states = profile.totalIn.map(total => total[node]);
    frame.children = () => {
      const children = [];
      for (let child = node + 1; child < profile.end[node]; child = profile.end[child]) children.push(frameOf(child, frame));
      return children;
    };
    return frame;
  };
  return frameOf(0, null);
}

/**
 * The graph whose children are callers. Whole, it would have a frame for nearly every frame of every stack.
 * So a frame keeps the stacks that pass through it, and deals them out to its children when they are needed.
 * @param {Profile} profile
 */
function reversedRoot(profile) {
  /** @type {number[]} */
  const leaves = [];
  for (let node = 1; node < profile.count; node++) if (profile.self[node] || profile.baseSelf[node]) leaves.push(node);
  /** For each stack, the next node to deal it by. */
  const cursors = Uint32Array.from(leaves);

  /** @type {(parent: Frame, stacks: Iterable<number>) => Frame[]} */
  const deal = (parent, stacks) => {
    /** @type {Map<number, {frame: Frame, own: number[]}>} */
    const groups = new Map();
    for (const stack of stacks) {
      const node = cursors[stack], name = profile.name[node];
      if (!node) continue;
      let group = groups.get(name);
      if (!group) groups.set(name, group = { frame: newFrame(name, parent), own: [] });
      const { frame, own } = group, self = profile.self[leaves[stack]], baseSelf = profile.baseSelf[leaves[stack]];
      frame.total += self;
      frame.baseTotal += baseSelf;
      frame.height = Math.max(frame.height, profile.depth[node] - 1);
      profile.addMix(frame.mix, node, self + baseSelf);
      profile.selfIn.forEach((counts, state) => { frame.states[state] = (frame.states[state] ?? 0) + counts[leaves[stack]]; });
      own.push(stack);
      cursors[stack] = profile.parent[node];
    }
    return Array.from(groups.values(), ({ frame, own }) => {
      frame.children = deal.bind(null, frame, own);
      return frame;
    }).sort((a, b) => b.total - a.total || b.baseTotal - a.baseTotal);
  };

  const root = forwardRoot(profile);
  root.children = () => deal(root, leaves.keys());
  return root;
}
