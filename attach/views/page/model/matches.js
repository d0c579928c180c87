/*
 * The frames of a graph that match a search, heaviest first. There can be millions of frames, so they are counted without being made: a
 * hash of the names that lead to a frame stands for it. It has 64 bits, so two frames practically never share one.
 */
/* global IS_BASE, namesAlong */
/* exported matchesOf */

/** @type {(low: number, name: number) => number} */
const mixLow = (low, name) => Math.imul(low ^ low >>> 15 ^ name, 0x2c1b3c6d) + 1 | 0;
/** @type {(high: number, name: number) => number} */
const mixHigh = (high, name) => Math.imul((high ^ high >>> 13) + name, 0x5bd1e995) ^ 0x9e3779b9;

/** A hash table of matches, in typed arrays, as it can take millions. They are numbered in the order in which they were added. */
class MatchTable {
  /** @param {number} room a power of two */
  constructor(room) {
    this.count = 0;
    /** Each has 0, or a match's number and 1. */
    this.slots = new Int32Array(2 * room);
    /** For each match: the two halves of its hash, one of its nodes, and in a tree of callers where the path to that node starts. */
    this.entries = new Int32Array(4 * room);
    this.weights = new Float64Array(room);
  }

  /** @type {(low: number, high: number, weight: number, node: number, start: number) => void} */
  add(low, high, weight, node, start) {
    if (this.count === this.weights.length) this.grow();
    const { slots, entries } = this, mask = slots.length - 1;
    let slot = (low ^ low >>> 16) & mask;
    for (; slots[slot]; slot = slot + 1 & mask) {
      const match = slots[slot] - 1;
      if (entries[4 * match] !== low || entries[4 * match + 1] !== high) continue;
      this.weights[match] += weight;
      return;
    }
    const at = 4 * this.count;
    entries[at] = low;
    entries[at + 1] = high;
    entries[at + 2] = node;
    entries[at + 3] = start;
    this.weights[this.count] = weight;
    slots[slot] = ++this.count;
  }

  grow() {
    const { entries, weights, count } = this;
    Object.assign(this, new MatchTable(4 * count));
    for (let at = 0; at < 4 * count; at += 4) this.add(entries[at], entries[at + 1], weights[at / 4], entries[at + 2], entries[at + 3]);
  }
}

class Matches {
  /**
   * @param {Search} search
   * @param {FrameTree} tree
   * @param {Frame} zoomed
   * @param {boolean} baseWidths
   */
  constructor(search, tree, zoomed, baseWidths) {
    this.tree = tree;
    this.side = baseWidths ? IS_BASE : 0;
    this.table = new MatchTable(2 ** Math.ceil(Math.log2(1 + tree.profile.count / 8)));
    if (zoomed.leaves) this.findCallers(search, zoomed.leaves);
    else this.findCallees(search, zoomed);
    this.count = this.table.count;
    this.ascending = this.table.weights.slice(0, this.count).sort();
  }

  /**
   * Here and among callers, a method that calls itself is one match.
   * @param {Search} search
   * @param {Frame} zoomed
   */
  findCallees({ names }, zoomed) {
    const { profile: { count, end, depth, height, group }, shown, weights } = this.tree, { side, table } = this;
    const { subtree } = zoomed.parent ? weights.within(zoomed.nodes) : weights;
    // These are by depth, and describe the path to the node at hand.
    const [lows, highs, latest] = [0, 1, 2].map(() => new Int32Array(height[0] + 1));
    for (let node = 1; node < count;) {
      if (!subtree[node] || (group[node] & IS_BASE) !== side) {
        node = end[node];
        continue;
      }
      const at = depth[node], name = shown[node];
      lows[at] = name ? mixLow(lows[at - 1], name) : lows[at - 1];
      highs[at] = name ? mixHigh(highs[at - 1], name) : highs[at - 1];
      latest[at] = name || latest[at - 1];
      if (names[name] && name !== latest[at - 1]) table.add(lows[at], highs[at], subtree[node], node, 0);
      node++;
    }
  }

  /**
   * @param {Search} search
   * @param {number[]} leaves those of the zoom, which are in the order of the root's
   */
  findCallers({ names, inStack }, leaves) {
    const { profile: { parent, group }, shown, weights: { subtree }, root } = this.tree, { side, table } = this;
    let place = 0;
    for (const leaf of leaves) {
      while (root.leaves?.[place] !== leaf) place++;
      if ((group[leaf] & IS_BASE) !== side) continue;
      for (let start = root.nodes[place], node = start, low = 0, high = 0, latest = 0; inStack[node]; node = parent[node]) {
        const name = shown[node];
        if (!name) continue;
        low = mixLow(low, name);
        high = mixHigh(high, name);
        if (names[name] && name !== latest) table.add(low, high, subtree[leaf], node, start);
        latest = name;
      }
    }
  }

  /**
   * Matches of one weight keep the order in which they were found.
   * @param {number} position from 1 to count
   */
  frameAt(position) {
    const { ascending, tree, table: { weights, entries } } = this, place = this.count - position, weight = ascending[place];
    let match = -1;
    for (let at = place; ascending[at] === weight; at++) match = weights.indexOf(weight, match + 1);
    const path = namesAlong(tree.profile, tree.shown, entries[4 * match + 2]);
    return tree.find(tree.root.leaves ? namesAlong(tree.profile, tree.shown, entries[4 * match + 3]).slice(path.length - 1).reverse() : path);
  }
}

/** @type {(search: Search, tree: FrameTree, zoomed: Frame, baseWidths: boolean) => Matches} */
const matchesOf = (search, tree, zoomed, baseWidths) => new Matches(search, tree, zoomed, baseWidths);
