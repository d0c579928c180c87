/* Figures as text. */
"use strict";
/* exported formatCount, formatAmount, formatFigure, formatShare, formatChange, formatRate, formatSeconds, shortName, isOfJdk */

/** At the start of a name, or of a parameter in a signature. */
const PACKAGE_PREFIX = /(?<=^|\(|, )(?:[a-z]\w*[./])+(?=[A-Z])/g;

/**
 * Each step is a unit's name, and how many of it make the next.
 * @type {Record<string, [string, number][]>}
 */
const SCALES = {
  millisecond: [["ms", 1000], ["s", 60], ["min", 60], ["h", Infinity]],
  byte: [["B", 1024], ["KiB", 1024], ["MiB", 1024], ["GiB", 1024], ["TiB", Infinity]],
};

const countFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

/** @param {number} count */
const formatCount = count => countFormat.format(count);

/**
 * @param {number} count
 * @param {string} unit in the singular
 */
function formatAmount(count, unit) {
  for (const [name, next] of SCALES[unit] ?? []) {
    if (count < next) return `${formatCount(count < 100 ? Number(count.toPrecision(3)) : Math.round(count))} ${name}`;
    count /= next;
  }
  return `${formatCount(count)} ${unit}${count === 1 ? "" : "s"}`;
}

/**
 * An amount, without a unit that goes without saying.
 * @type {(count: number, unit: string) => string}
 */
const formatFigure = (count, unit) => SCALES[unit] ? formatAmount(count, unit) : formatCount(count);

/** @type {(part: number, whole: number) => string} */
const formatShare = (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(2)}%`;

/** @param {number} change of a share */
const formatChange = change => `${change > 0 ? "+" : "−"}${(100 * Math.abs(change)).toFixed(Math.abs(change) < 1 ? 2 : 0)}%`;

/**
 * Time stays in seconds, since seconds per second are the number of threads on average.
 * @type {(count: number, unit: string, milliseconds: number, per?: string) => string}
 */
function formatRate(count, unit, milliseconds, per = "/s") {
  const rate = count && 1000 * count / milliseconds;
  return (unit === "millisecond" && rate >= 60_000 ? `${formatCount(Math.round(rate / 1000))} s` : formatFigure(rate, unit)) + per;
}

/**
 * As --from and --to take it.
 * @param {number} milliseconds
 */
const formatSeconds = milliseconds => String(milliseconds / 1000);

/**
 * Without its packages, which tell the least.
 * @param {string} name
 */
const shortName = name => name.replace(PACKAGE_PREFIX, "");

/**
 * As summary and why decide it.
 * @param {string} method
 */
const isOfJdk = method => /^(?:java|javax|jdk|sun|com\.sun)\./.test(method);
