/* The sums of the tables: by method, and for one method by caller, by callee and by line. */
/* global KINDS, KIND, STATES, STATE, STATE_BITS, IS_BASE, ROLE, colourOf, isOfJdk, shownAt, CallerTree */
/* exported EMPTY_ROW, innermostCalls, ownerFinder, sumMethods, sumCallers, sumCallees, sumLines */

/**
 * unproved and unprovedSelf are the parts of total and self that may show elsewhere on the other side of a comparison.
 * @typedef {Sums & {name: number, label: string, colour: string, self: number, baseSelf: number, unproved: Sums, unprovedSelf: Sums,
 *   states?: ArrayLike<number>}} Row
 */

/** @type {Sums} */
const NOTHING = { total: 0, baseTotal: 0 };
/** @type {Row} */
const EMPTY_ROW = { name: 0, label: "", colour: "other", total: 0, baseTotal: 0, self: 0, baseSelf: 0, unproved: NOTHING, unprovedSelf: NOTHING };

/** Rows under construction, by a small key. */
class Tally {
  /**
   * @param {Profile} profile
   * @param {number} size above any key
   * @param {Unproved | null} shares
   */
  constructor(profile, size, shares) {
    this.profile = profile;
    this.size = size;
    this.shares = shares;
    /** These four have the main side at twice the key, and the base after it. */
    this.self = new Float64Array(2 * size);
    this.total = new Float64Array(2 * size);
    this.unprovedSelf = new Float64Array(2 * size);
    this.unproved = new Float64Array(2 * size);
    this.kinds = new Float64Array(KINDS.length * size);
    this.states = new Float64Array(profile.hasStates ? STATES.length * size : 0);
    this.countedUntil = new Uint32Array(size);
  }

  /** @type {(key: number, leaf: number, weight: number) => void} */
  addSelf(key, leaf, weight) {
    const at = 2 * key + (this.profile.group[leaf] & IS_BASE ? 1 : 0);
    this.self[at] += weight;
    if (this.shares) this.unprovedSelf[at] += this.shares.self[leaf] * weight;
  }

  /** @type {(key: number, node: number, weight: number) => void} */
  addTotal(key, node, weight) {
    const { profile } = this, group = profile.group[node], at = 2 * key + (group & IS_BASE ? 1 : 0);
    this.total[at] += weight;
    if (this.shares) this.unproved[at] += this.shares.total[node] * weight;
    this.kinds[KINDS.length * key + profile.kind[node]] += weight;
    if (profile.hasStates && !(group & IS_BASE)) this.states[STATES.length * key + (group & STATE_BITS)] += weight;
  }

  /**
   * For nodes in pre-order. One below another of its key adds nothing, so recursion counts once.
   * @type {(key: number, node: number, weight: number) => void}
   */
  addSubtree(key, node, weight) {
    if (node < this.countedUntil[key]) return;
    this.countedUntil[key] = this.profile.end[node];
    this.addTotal(key, node, weight);
  }

  /** @param {(key: number) => string} labelOf */
  rows(labelOf = key => this.profile.names[key]) {
    /** @type {Row[]} */
    const rows = [];
    /** @type {(pairs: Float64Array, key: number) => Sums} */
    const sumsAt = (pairs, key) => this.shares ? { total: pairs[2 * key], baseTotal: pairs[2 * key + 1] } : NOTHING;
    for (let key = 0; key < this.size; key++) {
      const total = this.total[2 * key], baseTotal = this.total[2 * key + 1];
      if (!total && !baseTotal) continue;
      const colour = colourOf(this.kinds, KINDS.length * key);
      const states = this.profile.hasStates ? this.states.subarray(STATES.length * key, STATES.length * (key + 1)) : undefined;
      rows.push({
        name: key, label: labelOf(key), colour, total, baseTotal, self: this.self[2 * key], baseSelf: this.self[2 * key + 1],
        unproved: sumsAt(this.unproved, key), unprovedSelf: sumsAt(this.unprovedSelf, key), states,
      });
    }
    return rows;
  }
}

/**
 * For each node, the innermost call of the method on its stack, and what that call was calling; 0 for none. Calls of a
 * method by itself are part of the first. So a sample has one caller and at most one callee, however it recurses.
 * @param {Weights} weights
 * @param {Uint32Array} shown
 * @param {number} method
 */
function innermostCalls({ profile: { count, parent, end }, subtree }, shown, method) {
  const call = new Uint32Array(count), callee = new Uint32Array(count);
  for (let top = shown.indexOf(method); top > 0; top = shown.indexOf(method, end[top])) {
    for (let node = top; node < end[top]; node = subtree[node] ? node + 1 : end[node]) {
      const outer = call[parent[node]], outerCallee = callee[parent[node]];
      if (shown[node] === method) {
        call[node] = outer && !outerCallee ? outer : node;
      } else if (outer) {
        call[node] = outer;
        callee[node] = outerCallee || (shown[node] ? node : 0);
      }
    }
  }
  return { call, callee };
}

/**
 * Gives a function from a leaf to the node whose own its samples are, as profile_sums.c decides it. That is the innermost frame; for
 * bytes the innermost Java method; and for waits the innermost one outside the JDK, if there is one. It gives 0 for idle time,
 * and for a wait or bytes without a Java method.
 * @param {Profile} profile
 * @param {Uint32Array} shown
 * @returns {(leaf: number) => number}
 */
function ownerFinder(profile, shown) {
  const { parent, kind, role, group, names, unit } = profile, isWait = unit === "millisecond";
  if (!profile.blamesCallers) return leaf => shownAt(profile, shown, leaf);
  const isPreferred = names.map(name => !isWait || !isOfJdk(name));
  return leaf => {
    if ((group[leaf] & STATE_BITS) === STATE.idle) return 0;
    let innermost = 0;
    for (let node = leaf; role[node] === ROLE.frame; node = parent[node]) {
      if (kind[node] > KIND.lastMethod || (isWait && names[shown[node]] === "Interpreter")) continue;
      if (isPreferred[shown[node]]) return node;
      innermost ||= node;
    }
    return innermost;
  };
}

/**
 * @param {Weights} weights
 * @param {Uint32Array} shown
 * @param {Unproved | null} shares
 */
function sumMethods({ profile, subtree, leaves }, shown, shares) {
  const { count, end } = profile, tally = new Tally(profile, profile.names.length, shares), ownerOf = ownerFinder(profile, shown);
  for (let node = 1; node < count; node = subtree[node] ? node + 1 : end[node])
    if (shown[node] && subtree[node]) tally.addSubtree(shown[node], node, subtree[node]);
  for (const leaf of leaves) {
    const node = ownerOf(leaf);
    if (node) tally.addSelf(shown[node], leaf, subtree[leaf]);
  }
  return tally.rows();
}

/**
 * They are the reversed view's own frames, so the two agree.
 * @type {(weights: Weights, shown: Uint32Array, method: number, shares: Unproved | null) => Row[]}
 */
function sumCallers(weights, shown, method, shares) {
  const tree = new CallerTree(weights, shown, method);
  return tree.childrenOf(tree.root).flatMap(frame => tree.childrenOf(frame)).map(frame => {
    const { name, total, baseTotal } = frame, unproved = shares ? tree.unprovedIn(frame, shares) : NOTHING;
    return { ...EMPTY_ROW, name, label: weights.profile.names[name], colour: tree.findLook(frame).colour, total, baseTotal, unproved };
  });
}

/** @type {(weights: Weights, shown: Uint32Array, method: number, shares: Unproved | null) => Row[]} */
function sumCallees(weights, shown, method, shares) {
  const { profile, subtree, leaves } = weights, { callee } = innermostCalls(weights, shown, method);
  const tally = new Tally(profile, profile.names.length, shares);
  for (const leaf of leaves) if (callee[leaf]) tally.addTotal(shown[callee[leaf]], callee[leaf], subtree[leaf]);
  return tally.rows();
}

/**
 * None if no line is known.
 * @type {(weights: Weights, shown: Uint32Array, method: number, shares: Unproved | null) => Row[]}
 */
function sumLines({ profile, subtree, leaves }, shown, method, shares) {
  const { line } = profile, ownerOf = ownerFinder(profile, shown), nodes = [];
  for (let node = shown.indexOf(method); node > 0; node = shown.indexOf(method, node + 1)) if (subtree[node]) nodes.push(node);
  const lines = [...new Set(nodes.map(node => line[node]))], keys = new Map(lines.map((number, key) => [number, key]));
  if (!lines.some(Boolean) || profile.kind[nodes[0]] === KIND.holder) return [];
  const tally = new Tally(profile, lines.length, shares);
  for (const node of nodes) tally.addSubtree(keys.get(line[node]) ?? 0, node, subtree[node]);
  for (const leaf of leaves) {
    const node = ownerOf(leaf);
    if (shown[node] === method) tally.addSelf(keys.get(line[node]) ?? 0, leaf, subtree[leaf]);
  }
  const source = profile.sources[method];
  return tally.rows(key => !lines[key] ? "[unknown line]" : source ? `${source}:${lines[key]}` : `line ${lines[key]}`);
}
