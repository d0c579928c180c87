/*
 * The frames of a graph that match a search, heaviest first. There can be millions of frames, so they are counted without being made: a
 * hash of the names that lead to a frame stands for it. With 53 bits, two of 100,000 matches share one in one search of a million.
 */
/* global IS_BASE, namesAlong */
/* exported matchesOf */

/** @type {(low: number, name: number) => number} */
const mixLow = (low, name) => Math.imul(low ^ low >>> 15 ^ name, 0x2c1b3c6d) + 1 | 0;
/** @type {(high: number, name: number) => number} */
const mixHigh = (high, name) => Math.imul((high ^ high >>> 13) + name, 0x5bd1e995) ^ 0x9e3779b9;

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
    /** The slots of a hash table. Each has 0, or a match's index and 1. */
    this.slots = new Uint32Array(1024);
    /** @type {number[]} by match, as are the next three */
    this.hashes = [];
    /** @type {number[]} */
    this.weights = [];
    /** @type {number[]} one of its nodes */
    this.nodes = [];
    /** @type {number[]} in a tree of callers, where the path to that node starts */
    this.starts = [];
    if (zoomed.leaves) this.findCallers(search, zoomed.leaves);
    else this.findCallees(search, zoomed);
    this.count = this.weights.length;
    this.ascending = Float64Array.from(this.weights).sort();
  }

  /** @param {number} hash */
  slotOf(hash) {
    const { slots, hashes } = this, mask = slots.length - 1;
    let slot = hash >>> 8 & mask;
    while (slots[slot] && hashes[slots[slot] - 1] !== hash) slot = slot + 1 & mask;
    return slot;
  }

  /** @type {(low: number, high: number, weight: number, node: number, start: number) => void} */
  add(low, high, weight, node, start) {
    const hash = (high >>> 11) * 2 ** 32 + (low >>> 0), slot = this.slotOf(hash);
    if (this.slots[slot]) {
      this.weights[this.slots[slot] - 1] += weight;
      return;
    }
    this.slots[slot] = this.hashes.push(hash);
    this.weights.push(weight);
    this.nodes.push(node);
    this.starts.push(start);
    if (2 * this.hashes.length < this.slots.length) return;
    this.slots = new Uint32Array(8 * this.slots.length);
    this.hashes.forEach((known, match) => { this.slots[this.slotOf(known)] = match + 1; });
  }

  /**
   * Here and among callers, a method that calls itself is one match.
   * @param {Search} search
   * @param {Frame} zoomed
   */
  findCallees({ names }, zoomed) {
    const { profile: { count, end, depth, height, group }, shown, weights } = this.tree;
    const { subtree } = zoomed.parent ? weights.within(zoomed.nodes) : weights;
    // These are by depth, and describe the path to the node at hand.
    const [lows, highs, latest] = [0, 1, 2].map(() => new Int32Array(height[0] + 1));
    for (let node = 1; node < count;) {
      if (!subtree[node] || (group[node] & IS_BASE) !== this.side) {
        node = end[node];
        continue;
      }
      const at = depth[node], name = shown[node];
      lows[at] = name ? mixLow(lows[at - 1], name) : lows[at - 1];
      highs[at] = name ? mixHigh(highs[at - 1], name) : highs[at - 1];
      latest[at] = name || latest[at - 1];
      if (names[name] && name !== latest[at - 1]) this.add(lows[at], highs[at], subtree[node], node, 0);
      node++;
    }
  }

  /**
   * @param {Search} search
   * @param {number[]} leaves those of the zoom, which are in the order of the root's
   */
  findCallers({ names, inStack }, leaves) {
    const { profile: { parent, group }, shown, weights: { self }, root } = this.tree;
    let place = 0;
    for (const leaf of leaves) {
      while (root.leaves?.[place] !== leaf) place++;
      if ((group[leaf] & IS_BASE) !== this.side) continue;
      for (let start = root.nodes[place], node = start, low = 0, high = 0, latest = 0; inStack[node]; node = parent[node]) {
        const name = shown[node];
        if (!name) continue;
        low = mixLow(low, name);
        high = mixHigh(high, name);
        if (names[name] && name !== latest) this.add(low, high, self[leaf], node, start);
        latest = name;
      }
    }
  }

  /**
   * Matches of one weight keep the order in which they were found.
   * @param {number} position from 1 to count
   */
  frameAt(position) {
    const { ascending, weights, tree } = this, place = this.count - position, weight = ascending[place];
    let match = -1;
    for (let at = place; ascending[at] === weight; at++) match = weights.indexOf(weight, match + 1);
    const path = namesAlong(tree.profile, tree.shown, this.nodes[match]);
    return tree.find(tree.root.leaves ? namesAlong(tree.profile, tree.shown, this.starts[match]).slice(path.length - 1).reverse() : path);
  }
}

/** @type {(search: Search, tree: FrameTree, zoomed: Frame, baseWidths: boolean) => Matches} */
const matchesOf = (search, tree, zoomed, baseWidths) => new Matches(search, tree, zoomed, baseWidths);
