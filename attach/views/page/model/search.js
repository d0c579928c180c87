/* What a search matches: names and samples. */
/* global IS_BASE */
/* exported searchOf, sumMatched */

/**
 * The parts between those bars that are not escaped, nor inside brackets.
 * @param {string} text
 */
function alternativesOf(text) {
  const parts = [""];
  let depth = 0;
  for (const [piece] of text.matchAll(/\\.|\[(?:\\.|[^\]\\])*\]|[^]/g)) {
    depth += piece === "(" ? 1 : piece === ")" ? -1 : 0;
    if (piece === "|" && depth <= 0) parts.push("");
    else parts[parts.length - 1] += piece;
  }
  return parts.map(part => part.trim()).filter(Boolean);
}

/**
 * Text that occurs in a name is taken as it stands, since names are full of $, . and [ ]. So is each alternative that does. Other text
 * is a pattern, in which a $ before a letter is no anchor.
 * @param {string[]} names
 * @param {string} text
 * @returns {Uint8Array | null} by name; null for an invalid pattern
 */
function matchNames(names, text) {
  const ignoresCase = text === text.toLowerCase(), folded = ignoresCase ? names.map(name => name.toLowerCase()) : names;
  const occurs = (/** @type {string} */ part) => folded.some(name => name.includes(part)), matches = new Uint8Array(names.length);
  try {
    for (const part of occurs(text) ? [text] : alternativesOf(text)) {
      const pattern = !occurs(part) && new RegExp(part.replace(/\\.|\$(?=[\w$])/g, piece => piece === "$" ? "\\$" : piece), ignoresCase ? "i" : "");
      for (let name = 1; name < names.length; name++) matches[name] |= Number(pattern ? pattern.test(names[name]) : folded[name].includes(part));
    }
  } catch {
    return null;
  }
  return matches;
}

class Search {
  /**
   * @param {Profile} profile
   * @param {Uint32Array} shown
   * @param {Uint8Array} names those that match
   */
  constructor(profile, shown, names) {
    const { count, end } = profile;
    this.profile = profile;
    this.names = names;
    /** By node: it or a caller matches. */
    this.inStack = new Uint8Array(count);
    for (let node = 1; node < count;) {
      if (names[shown[node]]) this.inStack.fill(1, node, node = end[node]);
      else node++;
    }
  }

  /**
   * The samples whose stack has a match, each counted once.
   * @param {Weights} weights
   * @param {number[]} leaves
   * @returns {Sums}
   */
  matched({ subtree }, leaves) {
    const sums = new Float64Array(2), { inStack, profile: { group } } = this;
    for (let at = 0; at < leaves.length; at++) if (inStack[leaves[at]]) sums[group[leaves[at]] & IS_BASE ? 1 : 0] += subtree[leaves[at]];
    return { total: sums[0], baseTotal: sums[1] };
  }
}

/**
 * Null for none, and for an invalid one.
 * @type {(profile: Profile, shown: Uint32Array, text: string) => Search | null}
 */
function searchOf(profile, shown, text) {
  const names = text && matchNames(profile.names, text);
  return names ? new Search(profile, shown, names) : null;
}

/** @type {(search: Search, weights: Weights, zoomed: Frame) => Sums} */
const sumMatched = (search, weights, zoomed) => search.matched(weights, zoomed.leaves ?? weights.leaves);
