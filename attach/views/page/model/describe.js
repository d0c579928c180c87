/* A frame, a search and the selection, in words. A share is of all selected samples, unless it says that it is of the zoom. */
/* global KINDS, STATES, STATE, STATE_ORDER, sumHolders, formatAmount, formatFigure, formatShare, formatChange, formatRate */
/* exported describeFrame, describeStates, describeMatch, describeSelection, describeDoubt */

/** A smaller share in doubt rounds to nothing. */
const LEAST_DOUBT = 0.0005;

/** @type {(states: ArrayLike<number>, unit: string) => string} */
const describeStates = (states, unit) =>
  STATE_ORDER.flatMap(state => states[state] ? `${STATES[state].label} ${formatAmount(states[state], unit)}` : []).join(", ");

/**
 * Who held the lock for longest, if the frame mostly waited for one.
 * @type {(tree: FrameTree, frame: Frame) => string}
 */
function describeHolder(tree, frame) {
  const { profile } = tree;
  if (!profile.hasHolders || (profile.hasStates && 2 * tree.mixOf(frame).states[STATE.blocked] <= frame.total)) return "";
  const [holder] = sumHolders(tree.weights, tree.leavesOf(frame));
  return holder ? `Held by ${holder.label} for ${formatAmount(holder.total, profile.unit)} of that` : "";
}

/** @type {(comparison: Comparison, tree: FrameTree, frame: Frame) => string} */
function describeChange(comparison, tree, frame) {
  const change = comparison.changeOfFrame(tree, frame);
  const ratio = !frame.baseTotal ? "new" : !frame.total ? "gone" : `×${comparison.ratioOf(frame).toFixed(2)}`;
  if (change === Infinity) return "Change: new";
  const [what, whole] = comparison.isByShare ? ["Change of its share", "all"] : ["Change", "all before"];
  return `${what}: ${change ? `${formatChange(change)} of ${whole} (${ratio})` : "within noise"}`;
}

/**
 * @param {Scene} scene
 * @param {Frame} frame
 * @returns {string[]} lines, the name first
 */
function describeFrame(scene, frame) {
  const { profile, duration, comparison, content: { tree, all, zoomed } } = scene;
  const { total, baseTotal } = frame, { kinds, states } = tree.mixOf(frame), { unit } = profile;
  const rate = profile.hasRate ? ` (${formatRate(total, unit, duration)})` : "";
  const lines = [profile.names[frame.name]], amount = `${formatAmount(total, unit)}${rate}, ${formatShare(total, all.total)}`;
  if (comparison) {
    lines.push(`Before: ${formatAmount(comparison.shownBefore(baseTotal), profile.baseUnit)}, ${formatShare(baseTotal, all.baseTotal)}`,
      `After: ${amount}`, describeChange(comparison, tree, frame));
  } else if (zoomed.total < all.total) {
    lines.push(`${amount} of all${frame.depth > zoomed.depth ? ` (${formatShare(total, zoomed.total)} of the zoom)` : ""}`);
  } else {
    lines.push(amount);
  }
  if (profile.hasStates) lines.push(describeStates(states, unit));
  lines.push(scene.derive(describeHolder, tree, frame));
  const sum = kinds.reduce((a, b) => a + b);
  lines.push(KINDS.flatMap(({ label }, kind) =>
    !kinds[kind] || !label ? [] : kinds[kind] === sum ? label : `${label} ${(100 * kinds[kind] / sum).toFixed(1)}%`).join(", "));
  return lines.filter(Boolean);
}

/** @type {(profile: Profile, matched: Sums, zoomed: Sums, all: Sums) => string} */
function describeMatch({ differential, unit }, { total, baseTotal }, zoomed, all) {
  const isZoomed = zoomed.total < all.total || zoomed.baseTotal < all.baseTotal;
  if (!total && !baseTotal) return isZoomed ? "No match in the zoom" : "No match";
  if (differential) return `Matched ${formatShare(baseTotal, all.baseTotal)}${isZoomed ? " of all" : ""} before, ${formatShare(total, all.total)} after`;
  return `Matched ${formatShare(total, zoomed.total)}${isZoomed ? " of the zoom" : ""} (${formatFigure(total, unit)} of ${formatFigure(zoomed.total, unit)})`;
}

/** @param {Scene} scene */
function describeSelection({ profile, weights, duration, comparison }) {
  const { unit, baseUnit, all } = profile;
  /** @type {(part: number, whole: number, name: string) => string} */
  const amount = (part, whole, name) => (part > whole * (1 - 1e-9) ? "" : `${formatFigure(part, name)} of `) + formatAmount(whole, name);
  const after = amount(weights.total, all.total, unit);
  if (comparison) {
    const scale = Number(comparison.shownScale.toPrecision(3));
    const method = comparison.isByShare ? ", compared by share" : scale === 1 ? "" : `; below, before is scaled by ${scale}`;
    return `${amount(weights.baseTotal, all.baseTotal, baseUnit)} before, ${after} after${method}`;
  }
  return after + (profile.hasRate ? `, ${formatRate(weights.total, unit, duration, " per second")}` : profile.isInUse ? " still in use" : "");
}

/**
 * A line for each side, the base first, in the words of doubt.h. A line that the whole page needs stays for any selection, so that the
 * strip below it does not jump.
 * @param {Scene} scene
 */
function describeDoubt({ profile, weights }) {
  /** @type {["total" | "baseTotal", string][]} */
  const sides = profile.differential ? [["baseTotal", "Before: "], ["total", "After: "]] : [["total", ""]];
  return sides.flatMap(([side, label]) => {
    const share = weights[side] && weights.doubted[side] / weights[side];
    if (Math.max(share, profile.doubted[side] / profile.all[side]) < LEAST_DOUBT) return [];
    return `${label}inlining is in doubt for ${(100 * share).toFixed(1)}%: that time may belong to methods inlined into the ones shown`;
  });
}
