/* What a search matches: names, samples, and one frame after another. */
/* global IS_BASE */
/* exported matchNames, Search, MatchWalk */

/** The walk looks this far ahead, to say how many matches there are. */
const MATCHES_AHEAD = 100;

/**
 * Text that occurs in a name is taken as it stands, since names are full of $, . and [ ]. Other text is a pattern.
 * @param {string[]} names
 * @param {string} text
 * @returns {Uint8Array | null} by name; null for an invalid pattern
 */
function matchNames(names, text) {
  const ignoresCase = text === text.toLowerCase();
  const literal = Uint8Array.from(names, name => Number((ignoresCase ? name.toLowerCase() : name).includes(text)));
  if (literal.includes(1)) return literal;
  try {
    const pattern = new RegExp(text, ignoresCase ? "i" : "");
    return Uint8Array.from(names, name => Number(pattern.test(name)));
  } catch {
    return null;
  }
}

class Search {
  /**
   * @param {Profile} profile
   * @param {Uint8Array} shown
   * @param {Uint8Array} names those that match
   */
  constructor(profile, shown, names) {
    const { count, end, name } = profile;
    this.profile = profile;
    this.shown = shown;
    this.names = names;
    /** By node: it or a caller matches. */
    this.inStack = new Uint8Array(count);
    for (let node = 1; node < count;) {
      if (shown[node] && names[name[node]]) this.inStack.fill(1, node, node = end[node]);
      else node++;
    }
  }

  /**
   * The samples whose stack has a match, each counted once.
   * @param {Weights} weights
   * @param {number[]} leaves
   * @returns {Sums}
   */
  matched({ self }, leaves) {
    const sums = { total: 0, baseTotal: 0 }, { group } = this.profile;
    for (const leaf of leaves) if (this.inStack[leaf]) sums[group[leaf] & IS_BASE ? "baseTotal" : "total"] += self[leaf];
    return sums;
  }

  /**
   * By node: it or a callee with samples matches.
   * @param {Weights} weights
   */
  inSubtree({ subtree }) {
    const { count, parent, name } = this.profile, { shown, names } = this, found = new Uint8Array(count);
    for (let node = count - 1; node > 0; node--)
      if (subtree[node]) found[parent[node]] |= found[node] |= shown[node] & names[name[node]];
    return found;
  }
}

/** Goes through the matching frames of a zoom, widest branch first, and makes only the frames that lead to them. */
class MatchWalk {
  /**
   * @param {Search} search
   * @param {GraphContent} content
   */
  constructor(search, { tree, zoomed, downward, baseWidths }) {
    this.names = search.names;
    this.tree = tree;
    this.leadsToMatch = downward ? search.inStack : search.inSubtree(tree.weights);
    /** @type {keyof Sums} */
    this.side = baseWidths ? "baseTotal" : "total";
    /** @type {Frame[]} */
    this.found = [];
    for (let frame = zoomed.parent; frame; frame = frame.parent) if (this.isMatch(frame)) this.found.unshift(frame);
    this.pending = [zoomed];
    this.index = -1;
  }

  /**
   * A method that calls itself is one stop.
   * @param {Frame} frame
   */
  isMatch({ name, parent }) {
    return parent && this.names[name] && name !== parent.name;
  }

  /** @param {number} count */
  findUpTo(count) {
    const { side, leadsToMatch } = this;
    for (let frame; this.found.length < count && (frame = this.pending.pop());) {
      if (this.isMatch(frame)) this.found.push(frame);
      const children = this.tree.childrenOf(frame).filter(child => child[side] && child.nodes.some(node => leadsToMatch[node]));
      for (const child of children.reverse().sort((a, b) => a[side] - b[side])) this.pending.push(child);
    }
  }

  /**
   * @param {number} direction 1 or -1
   * @returns {Frame | undefined}
   */
  step(direction) {
    this.findUpTo(this.index + 1 + MATCHES_AHEAD);
    const { length } = this.found;
    if (length) this.index = ((direction < 0 ? Math.max(this.index, 0) : this.index) + direction + length) % length;
    return this.found[this.index];
  }

  get position() {
    return this.index < 0 ? "" : `${this.index + 1} of ${this.found.length}${this.pending.length ? "+" : ""}`;
  }
}
