/*
 * A sample whose inlining is in doubt shows in a caller of the method that ran. So between the sides of a comparison, time can seem to
 * move from a method to its callees, or back. This finds how much, as profile_sums.c does for summary.
 */
/* global IS_BASE, IS_IN_DOUBT */
/* exported findUnproved */

/**
 * By node, the share of its weight that may show elsewhere on the other side, and so proves no change.
 * @typedef {object} Unproved
 * @property {Float64Array} total of its subtree
 * @property {Float64Array} self of the samples that end at it
 */

/** Goes through the call tree in which nodes with the same names on their path are one call, as they are in summary. */
class CallWalk {
  /**
   * @param {Weights} weights
   * @param {number} scale of the base
   */
  constructor(weights, scale) {
    const { count, names } = this.profile = weights.profile;
    this.subtree = weights.subtree;
    this.scale = scale;
    /** @type {Unproved} */
    this.unproved = { total: new Float64Array(count), self: new Float64Array(count) };
    /** Links the nodes of a call into a list, which 0 ends. */
    this.next = new Uint32Array(count);
    /** By name: the first node of each callee that is being gathered. The samples that end in the call itself have the name 0. */
    this.open = new Uint32Array(names.length);
    /** @type {{first: number, above: number[]}[]} above has for each side what the callers have in doubt there, and lack on the other */
    this.pending = [];
  }

  run() {
    const { count, end } = this.profile;
    for (let group = 1; group < count; group = end[group]) this.next[group] = end[group] % count;
    for (let call = count > 1 ? { first: 1, above: [0, 0] } : undefined; call; call = this.pending.pop()) this.visit(call.first, call.above);
    return this.unproved;
  }

  /**
   * The scaled weight of a list of nodes, by side.
   * @param {number} first
   * @param {number} bits that their groups must have
   */
  sum(first, bits = 0) {
    const { next, subtree, profile: { group } } = this;
    let main = 0, base = 0;
    for (let node = first; node; node = next[node]) {
      if ((group[node] & bits) !== bits) continue;
      if (group[node] & IS_BASE) base += subtree[node];
      else main += subtree[node];
    }
    return [main, base * this.scale];
  }

  /**
   * Sets one share for the nodes of a list that are on a side.
   * @type {(shares: Float64Array, first: number, side: number, share: number) => void}
   */
  mark(shares, first, side, share) {
    for (let node = first; share && node; node = this.next[node]) if ((this.profile.group[node] & IS_BASE ? 1 : 0) === side) shares[node] = share;
  }

  /**
   * Links the children of a call's nodes by name, and gives those names. A node without children moves to the list of the name 0.
   * @param {number} first
   */
  gather(first) {
    const { next, open, subtree, profile: { end, name } } = this, names = [];
    for (let node = first, following; node; node = following) {
      following = next[node];
      for (let child = end[node] > node + 1 ? node + 1 : node; child < end[node]; child = end[child]) {
        if (!subtree[child]) continue;
        const key = child === node ? 0 : name[child];
        if (key && !open[key]) names.push(key);
        next[child] = open[key];
        open[key] = child;
      }
    }
    return names;
  }

  /**
   * A call can gain what its callers had in doubt on the other side. By itself, it can also gain what it has in doubt and its callees lose.
   * @param {number} first
   * @param {number[]} above
   */
  visit(first, above) {
    const { open, unproved } = this;
    if (!above[0] && !above[1] && !this.sum(first, IS_IN_DOUBT).some(Boolean)) return;
    const total = this.sum(first), heavier = total[0] > total[1] ? 0 : 1;
    this.mark(unproved.total, first, heavier, Math.min(total[heavier] - total[1 - heavier], above[1 - heavier]) / total[heavier]);

    const callees = this.gather(first), ends = open[0], self = this.sum(ends), side = self[0] > self[1] ? 0 : 1, other = 1 - side;
    const excess = self[side] - self[other], surplus = Math.min(excess, this.sum(ends, IS_IN_DOUBT)[side]);
    const lostByCallees = Math.max(0, excess - (total[side] - total[other]));
    this.mark(unproved.self, ends, side, Math.min(excess, above[other] + Math.min(surplus, lostByCallees)) / self[side]);

    const below = surplus ? above.map((amount, at) => amount + (at === side ? surplus : 0)) : above;
    for (const name of callees) {
      this.pending.push({ first: open[name], above: below });
      open[name] = 0;
    }
    open[0] = 0;
  }
}

/**
 * Null if nothing is in doubt. Waits and bytes have no allowance, as in summary.
 * @type {(weights: Weights, scale: number) => Unproved | null}
 */
const findUnproved = (weights, scale) =>
  weights.profile.isWaitOrBytes || !(weights.doubted.total || weights.doubted.baseTotal) ? null : new CallWalk(weights, scale).run();
