/* Tells a change between the two sides from noise, as diagnosis/comparison.c does for summary. */
/* global shownNodes, ownerFinder */
/* exported countCandidates, comparisonOf */

/** Of the total. */
const LEAST_CHANGE = 0.001;

/**
 * How many methods could have changed. Of many, some stray far by chance.
 * @param {Profile} profile
 */
function countCandidates(profile) {
  const shown = shownNodes(profile, false, true, false, false, 0), ownerOf = ownerFinder(profile, shown);
  return new Set(profile.leafNodes.map(leaf => shown[ownerOf(leaf)]).filter(Boolean)).size;
}

class Comparison {
  /**
   * @param {Weights} all the selection, without the zoom
   * @param {number | null} duration of the range, if one is chosen
   * @param {boolean} wantsShares
   * @param {number} candidates
   */
  constructor({ profile, total, baseTotal }, duration, wantsShares, candidates) {
    const { comparison, sides } = profile.description;
    this.all = { total, baseTotal };
    this.candidates = candidates;
    /** Amounts of different events do not compare, and neither does a part of one job with the whole of another. */
    this.needsShares = !comparison?.per || (comparison.per === "run" && duration !== null);
    this.isByShare = wantsShares || this.needsShares;
    /** What the base's amounts are shown times, so that they are as if it had been sampled like the main side. */
    this.shownScale = this.isByShare ? 1 : (comparison?.scale ?? 1) * (duration === null ? 1 : duration / sides[0].selected);
    this.scale = this.isByShare && total && baseTotal ? total / baseTotal : this.shownScale;
    this.grain = sides[0].grain;
    this.baseGrain = sides[1].grain * this.scale;
  }

  /**
   * By how much a part has grown, as a share of the base's total; or 0 if the chance of sampling explains it. It is infinite
   * if the selection has nothing of the base, as for a new thread.
   * @param {Sums} part
   */
  changeOf({ total: after, baseTotal }) {
    const { all, scale, grain, baseGrain } = this, before = baseTotal * scale, whole = all.baseTotal * scale;
    const mean = (before * grain + after * baseGrain) / (baseGrain + grain), isAll = after === all.total && baseTotal === all.baseTotal;
    const noise = Math.sqrt(2 * Math.log(100 * (isAll ? 1 : Math.max(1, this.candidates))) * mean * (baseGrain + grain));
    return Math.abs(after - before) > Math.max(noise, LEAST_CHANGE * whole) ? (after - before) / whole : 0;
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

/** @type {(all: Weights, duration: number | null, wantsShares: boolean, candidates: number) => Comparison} */
const comparisonOf = (all, duration, wantsShares, candidates) => new Comparison(all, duration, wantsShares, candidates);
