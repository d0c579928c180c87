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

class Clock {
  /** @param {Side} side */
  constructor({ began, fraction }) {
    /** The start on the recording machine's own clock, as if that showed UTC. NaN if it is unknown. */
    this.start = began ? Date.parse(`${began.slice(0, 10)}T${began.slice(11, 19)}Z`) + fraction : NaN;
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
