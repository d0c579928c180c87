/* Who held the locks for which threads waited. */
/* global KIND, STATES, STATE, STATE_BITS, IS_BASE, EMPTY_ROW */
/* exported sumHolders */

/**
 * Of the main side, by the time that others waited, the longest first. None if no holder is known.
 * @param {Weights} weights
 * @param {number[]} leaves
 * @returns {Row[]}
 */
function sumHolders({ profile, subtree }, leaves) {
  const { kind, name, names, line, parent, group } = profile;
  /** @type {Map<string, Row>} */
  const rows = new Map();
  for (const leaf of profile.hasHolders ? leaves : []) {
    const isKnown = kind[leaf] === KIND.holder;
    if (!isKnown && (group[leaf] & IS_BASE || (profile.hasStates && (group[leaf] & STATE_BITS) !== STATE.blocked))) continue;
    const state = isKnown ? STATES[line[leaf]] : null, doing = state?.label.replace(/^./, letter => letter.toLowerCase());
    const label = isKnown ? `${names[name[parent[leaf]]]} (${doing}) in ${names[name[leaf]]}` : "[unknown]";
    const row = rows.get(label) ?? { ...EMPTY_ROW, label, colour: state?.colour ?? "other" };
    row.total += subtree[leaf];
    rows.set(label, row);
  }
  return rows.size === 1 && rows.has("[unknown]") ? [] : [...rows.values()].sort((a, b) => b.total - a.total);
}
