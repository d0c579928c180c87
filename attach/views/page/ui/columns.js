/* The columns of figures that the tables have. */
/* global STATES, STATE, STATE_ORDER, describeStates, formatFigure, formatShare, formatChange, formatRate, textElement */
/* exported explainColumns, basisOf, columnsOf, amountColumnsOf, furtherColumnsOf */

/** @typedef {Sums & {isZoomed: boolean, duration: number, comparison: Comparison | null}} Basis what shares are shares of, and the time that rates are of */

/**
 * @typedef {object} Column
 * @property {string} key stands for it in the address
 * @property {string} title
 * @property {string} [zoomedTitle] says what its shares are of, when that could be the zoom or all
 * @property {string} [hint]
 * @property {(row: Row, basis: Basis) => number} value
 * @property {(value: number, basis: Basis, row: Row) => string | Node} format
 * @property {boolean} [isChange]
 */

/**
 * A comparison keeps to shares of all. By shares of the zoom, a method could have grown in one view and shrunk in the next.
 * @type {(all: Weights, scope: Weights, duration: number, comparison: Comparison | null) => Basis}
 */
function basisOf(all, scope, duration, comparison) {
  const { total, baseTotal } = comparison ? all : scope;
  return { total, baseTotal, duration, comparison, isZoomed: scope.total < all.total || scope.baseTotal < all.baseTotal };
}

/** @type {Record<string, string>} */
const OWN_HINTS = {
  millisecond: "Own: the time in which it is the innermost method outside the JDK, without idle time.",
  byte: "Own: the bytes for which it is the innermost Java method.",
};

/** @type {(profile: Profile, title: string) => string} */
const hintOf = ({ unit }, title) => ({ Total: "With all that it calls", Self: "Without what it calls", Own: OWN_HINTS[unit] })[title] ?? "";

/** @param {Scene} scene */
function explainColumns({ profile, comparison }) {
  const change = comparison?.isByShare ? "A change is that of the share of all, in points." : "A change is a part of the total of all before.";
  return [profile.blamesCallers && OWN_HINTS[profile.unit], comparison && change].filter(Boolean).join(" ");
}

/**
 * Of the main side.
 * @type {(profile: Profile, title: string) => Column[]}
 */
function amountColumnsOf(profile, title) {
  const key = title.toLowerCase(), hint = hintOf(profile, title), value = (/** @type {Row} */ row) => title === "Self" || title === "Own" ? row.self : row.total;
  const share = title === "Waited" ? "%" : `${title} %`;
  return [
    { key, title, hint, value, format: count => formatFigure(count, profile.unit) },
    {
      key: `${key}-share`, title: share, zoomedTitle: `${share} of ${profile.differential ? "all" : "zoom"}`, hint, value,
      format: (count, basis) => formatShare(count, basis.total),
    },
  ];
}

/** @type {(profile: Profile, title: "Self" | "Own" | "Total") => Column[]} */
function columnsOf(profile, title) {
  if (!profile.differential) return amountColumnsOf(profile, title);
  const { unit, baseUnit } = profile, key = title.toLowerCase(), hint = hintOf(profile, title);
  /** @type {(row: Row) => Sums} */
  const sums = row => title === "Total" ? row : { total: row.self, baseTotal: row.baseSelf };
  return [
    {
      key: `${key}-before`, title: `${title} before`, hint, value: row => sums(row).baseTotal,
      format: (count, basis) => `${formatFigure(basis.comparison?.shownBefore(count) ?? count, baseUnit)} (${formatShare(count, basis.baseTotal)})`,
    },
    {
      key, title: `${title} after`, hint, value: row => sums(row).total,
      format: (count, basis) => `${formatFigure(count, unit)} (${formatShare(count, basis.total)})`,
    },
    {
      key: `${key}-change`, title: `${title} change`, zoomedTitle: `${title} change, of all`, isChange: true,
      value: (row, basis) => basis.comparison?.changeOf(row.label, sums(row), title === "Total" ? row.unproved : row.unprovedSelf) ?? 0,
      format: change => change === Infinity ? "new" : change ? formatChange(change) : "noise",
    },
  ];
}

/** @type {(states: ArrayLike<number>, unit: string) => HTMLElement} */
function stateBar(states, unit) {
  const words = describeStates(states, unit), bar = Object.assign(textElement("div", "", "states"), { title: words, role: "img", ariaLabel: words });
  for (const state of STATE_ORDER.filter(other => states[other]))
    Object.assign(bar.appendChild(textElement("span", "")).style, { flexGrow: states[state], background: `var(--${STATES[state].colour})` });
  return bar;
}

/**
 * The rate and the states of a method's total, for the events that have them.
 * @param {Profile} profile
 * @returns {Column[]}
 */
function furtherColumnsOf({ differential, hasRate, hasStates, unit }) {
  /** @type {Column} */
  const rate = {
    key: "rate", title: "Total/s", hint: unit === "millisecond" ? "Per second of the range: 2 s/s is two threads on average" : "Per second of the range",
    value: row => row.total, format: (count, { duration }) => formatRate(count, unit, duration),
  };
  /** @type {Column} */
  const states = {
    key: "states", title: "States", hint: "Of its total. Sorts by the time that it was neither running nor idle.",
    value: ({ total, states: times = [] }) => total - times[STATE.running] - times[STATE.idle], format: (_value, _basis, row) => stateBar(row.states ?? [], unit),
  };
  return differential ? [] : [...hasRate ? [rate] : [], ...hasStates ? [states] : []];
}
