/* A frame, a search and the selection, in words. */
/* global KINDS, STATES, changeOf, formatAmount, formatFigure, formatShare, formatChange */
/* exported describeFrame, describeMatch, describeSelection */

/**
 * @param {GraphContent} content
 * @param {Frame} frame
 * @returns {string[]} lines, the name first
 */
function describeFrame({ tree, zoomed }, frame) {
  const { profile, weights } = tree, { total, baseTotal } = frame, { kinds, states } = tree.mixOf(frame);
  const lines = [profile.names[frame.name]], amount = `${formatAmount(total, profile.unit)}, ${formatShare(total, weights.total)}`;
  if (profile.differential) {
    const change = changeOf(profile, frame, weights);
    const ratio = !baseTotal ? "new" : !total ? "gone" : `×${(total / weights.total / (baseTotal / weights.baseTotal)).toFixed(2)}`;
    lines.push(`Before: ${formatAmount(baseTotal, profile.baseUnit)}, ${formatShare(baseTotal, weights.baseTotal)}`, `After: ${amount}`,
      change ? `Change: ${formatChange(change)} of all (${ratio})` : "Change: within noise");
  } else {
    const isInZoom = frame.depth > zoomed.depth && zoomed.total < weights.total;
    lines.push(isInZoom ? `${amount} (${formatShare(total, zoomed.total)} of the zoom)` : amount);
  }
  if (profile.hasStates)
    lines.push(STATES.flatMap(({ label }, state) => states[state] ? `${label} ${formatAmount(states[state], profile.unit)}` : []).join(", "));
  const sum = kinds.reduce((a, b) => a + b);
  lines.push(KINDS.flatMap(({ label }, kind) =>
    !kinds[kind] || !label ? [] : kinds[kind] === sum ? label : `${label} ${(100 * kinds[kind] / sum).toFixed(1)}%`).join(", "));
  return lines.filter(Boolean);
}

/** @type {(profile: Profile, matched: Sums, whole: Sums) => string} */
function describeMatch({ differential, unit }, { total, baseTotal }, whole) {
  const share = formatShare(total, whole.total);
  if (!total && !baseTotal) return "No match";
  if (differential) return `Matched ${formatShare(baseTotal, whole.baseTotal)} before, ${share} after`;
  return `Matched ${share} (${formatFigure(total, unit)} of ${formatFigure(whole.total, unit)})`;
}

/** @type {(profile: Profile, selected: Sums, all: Sums) => string} */
function describeSelection({ differential, unit, baseUnit }, selected, all) {
  /** @type {(part: number, whole: number, name: string) => string} */
  const amount = (part, whole, name) => (part === whole ? "" : `${formatFigure(part, name)} of `) + formatAmount(whole, name);
  const after = amount(selected.total, all.total, unit);
  return differential ? `${amount(selected.baseTotal, all.baseTotal, baseUnit)} before, ${after} after, compared by share` : after;
}
