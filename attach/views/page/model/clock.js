/* Times after the start of a recording, as its reader knows them. */
/* global formatSeconds */
/* exported Clock */

const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
/** Beyond this, seconds after the start say less than the time of day, by which logs and alerts go. */
const MOST_IN_SECONDS = 5 * MINUTE;
const TICK_STEPS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[SECOND, MINUTE].flatMap(unit => [1, 2, 5, 10, 15, 30].map(count => count * unit)),
  ...[1, 2, 3, 6, 12, 24].map(count => count * HOUR),
];

/** @type {Record<string, number>} */
const TIME_UNITS = { "": SECOND, us: 0.001, ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY };
const TIME_SPAN = /^(-?)(\d+\.?\d*|\.\d+)(us|ms|s|m|h|d|)$/;
const TIME_OF_DAY = /^(?:(\d{4})-(\d\d?)-(\d\d?)[T ])?([01]?\d|2[0-3]):([0-5]?\d)(?::([0-5]?\d))?(?:[.,](\d+))?(?: *(Z|[+-]\d\d(?::?[0-5]\d)?))?$/;

/**
 * In milliseconds east of UTC.
 * @param {string} zone as in Z, +01, +0100 or +01:00
 */
function offsetOf(zone) {
  const digits = zone.replace(/\D/g, "");
  return (zone[0] === "-" ? -1 : 1) * (Number(digits.slice(0, 2)) * HOUR + Number(digits.slice(2)) * MINUTE);
}

class Clock {
  /** @param {Side} side */
  constructor({ began, fraction, length }) {
    /** The start on the recording machine's own clock, as if that showed UTC. NaN if it is unknown. */
    this.start = began ? Date.parse(`${began.slice(0, 10)}T${began.slice(11, 19)}Z`) + fraction : NaN;
    this.zone = offsetOf(began.slice(20));
    this.length = length;
  }

  /**
   * Reads a time as --from and --to do, in query/moment.c.
   * @param {string} text
   * @returns {number} milliseconds after the start; NaN if it is no time
   */
  read(text) {
    const [, sign, count, unit] = TIME_SPAN.exec(text) ?? [];
    if (count) return sign ? this.length - Number(count) * TIME_UNITS[unit] : Number(count) * TIME_UNITS[unit];
    const [, year, month, day, hours, minutes, seconds = "0", fraction = "0", zone] = TIME_OF_DAY.exec(text) ?? [];
    const time = Number(hours) * HOUR + Number(minutes) * MINUTE + Number(`${seconds}.${fraction}`) * SECOND - this.start;
    if (!year) return zone ? NaN : time + DAY * Math.round((this.length / 2 - time) / DAY);
    if (Number(month) < 1 || Number(month) > 12 || Number(day) < 1 || Number(day) > 31) return NaN;
    return Date.UTC(Number(year), Number(month) - 1, Number(day)) + time + (zone ? this.zone - offsetOf(zone) : 0);
  }

  /**
   * @param {number} time
   * @param {number} precision in milliseconds
   * @returns {string} empty if it is unknown
   */
  timeOfDay(time, precision) {
    const date = new Date(this.start + time);
    if (isNaN(date.getTime())) return "";
    const text = date.toISOString();
    if (precision >= MINUTE && date.getTime() % DAY === 0) return text.slice(0, 10);
    return text.slice(11, precision < SECOND ? 23 : precision < MINUTE ? 19 : 16);
  }

  /**
   * Round times, at least this far apart.
   * @param {TimeRange} span
   * @param {number} least
   */
  ticks([from, to], least) {
    const step = TICK_STEPS.find(round => round >= least) ?? Math.ceil(least / DAY) * DAY, ticks = [];
    const isOfDay = to > MOST_IN_SECONDS && !isNaN(this.start), origin = isOfDay ? this.start : 0;
    for (let time = Math.ceil((origin + from) / step) * step - origin; time < to; time += step)
      ticks.push({ time, label: isOfDay ? this.timeOfDay(time, step) : `${formatSeconds(time)} s` });
    return ticks;
  }
}
