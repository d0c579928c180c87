/* Tells a change between the two sides from noise, as diagnosis/comparison.c does for summary. */
/* global shownNodes, ownerFinder, findUnproved */
/* exported ownerNames, comparisonOf */

/** Of the total. */
const LEAST_CHANGE = 0.001;

/**
 * By leaf, the name whose own its samples are, or 0.
 * @param {Profile} profile
 */
function ownerNames(profile) {
  const shown = shownNodes(profile, false, true, false, false, 0), ownerOf = ownerFinder(profile, shown);
  return profile.leafNodes.map(leaf => shown[ownerOf(leaf)]);
}

/**
 * How many methods could have changed. Of many, some stray far by chance.
 * @param {Weights} weights
 * @param {Uint32Array} owners by leaf
 */
function countCandidates({ profile: { leafNodes, names }, subtree }, owners) {
  const isCandidate = new Uint8Array(names.length);
  for (let leaf = 0; leaf < leafNodes.length; leaf++) if (subtree[leafNodes[leaf]]) isCandidate[owners[leaf]] = 1;
  return isCandidate.subarray(1).reduce((a, b) => a + b, 0);
}

class Comparison {
  /**
   * @param {Weights} all the selection, without the zoom
   * @param {number | null} duration of the range, if one is chosen
   * @param {boolean} wantsShares
   * @param {Uint32Array} owners by leaf
   */
  constructor(all, duration, wantsShares, owners) {
    const { profile, total, baseTotal } = all, { comparison, sides } = profile.description;
    this.all = { total, baseTotal };
    this.candidates = countCandidates(all, owners);
    this.jvms = new Set(profile.threads.map(({ jvm }) => jvm).filter(Boolean));
    /** Amounts of different events do not compare, and neither does a part of one job with the whole of another. */
    this.needsShares = !comparison?.per || (comparison.per === "run" && duration !== null);
    this.isByShare = wantsShares || this.needsShares;
    /** What the base's amounts are shown times, so that they are as if it had been sampled like the main side. */
    this.shownScale = this.isByShare ? 1 : (comparison?.scale ?? 1) * (duration === null ? 1 : duration / sides[0].selected);
    this.scale = this.isByShare && total && baseTotal ? total / baseTotal : this.shownScale;
    this.grain = sides[0].grain;
    this.baseGrain = sides[1].grain * this.scale;
    this.unproved = findUnproved(all, this.scale);
  }

  /**
   * By how much a part has grown, as a share of the base's total; or 0 if the chance of sampling, or inlining in doubt, explains it. It is
   * infinite if the selection has nothing of the base, as for a new thread.
   * @param {string} name
   * @param {Sums} part
   * @param {Sums} unproved how much of each side's amount may show elsewhere on the other
   */
  changeOf(name, { total: after, baseTotal }, unproved) {
    const { all, scale, grain, baseGrain } = this, before = baseTotal * scale, whole = all.baseTotal * scale;
    const mean = (before * grain + after * baseGrain) / (baseGrain + grain), isAll = after === all.total && baseTotal === all.baseTotal;
    const deviations = Math.sqrt(2 * Math.log(100 * (isAll || this.jvms.has(name) ? 1 : Math.max(1, this.candidates))));
    const skew = deviations ** 2 * Math.abs(grain - baseGrain) / 6, moved = after > before ? unproved.total : unproved.baseTotal * scale;
    const noise = skew + Math.hypot(skew, deviations * Math.sqrt(mean * (baseGrain + grain))) + moved;
    return Math.abs(after - before) > Math.max(noise, LEAST_CHANGE * whole) ? (after - before) / whole : 0;
  }

  /** @type {(tree: FrameTree, frame: Frame) => number} */
  changeOfFrame(tree, frame) {
    const unproved = this.unproved ? tree.unprovedIn(frame, this.unproved) : { total: 0, baseTotal: 0 };
    return this.changeOf(tree.profile.names[frame.name], frame, unproved);
  }

  /**
   * An amount of the base, as it is shown. Once scaled, it has more digits than it has meaning.
   * @param {number} amount
   */
  shownBefore(amount) {
    const scaled = amount * this.shownScale;
    return this.shownScale === 1 || scaled < 100 ? scaled : Math.round(scaled);
  }

  /**
   * How many times as large a part has become.
   * @param {Sums} part
   */
  ratioOf({ total, baseTotal }) {
    return total / (baseTotal * this.scale);
  }
}

/** @type {(all: Weights, duration: number | null, wantsShares: boolean, owners: Uint32Array) => Comparison} */
const comparisonOf = (all, duration, wantsShares, owners) => new Comparison(all, duration, wantsShares, owners);
