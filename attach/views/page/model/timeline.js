/* The pauses and the gauges of each JVM over time. page_timeline.c writes them, as JSON through zlib and base64. */
/* global unpack, formatAmount, formatCount, formatSeconds */
/* exported readTimeline, chosenJvms, pauseShares, gaugePeaks, describePauses, formatPercent */

/**
 * One pause, or several that are stored as one. Times are milliseconds after the start, and have fractions.
 * @typedef {object} Pause
 * @property {number} from
 * @property {number} to
 * @property {number} count
 * @property {number} stopped for how long threads were stopped between from and to
 * @property {number} reach how much of that it took to reach the safepoints
 * @property {number} longest the length of the one that the texts describe
 * @property {boolean} isCoarse whether it comes from counters, so that its time is approximate, and longest can be a sum
 * @property {string} operation
 * @property {string} cause
 * @property {string} culprit who reached the safepoint last, if that was slow
 */

/** @typedef {{from: number, to: number, value: number}} Reading the peak in that time */
/** @typedef {"heap" | "rss" | "throttled"} Gauge bytes, bytes, and a share of the time */
/** @typedef {{pid: number, label: string, pauses: Pause[]} & Record<Gauge, Reading[]>} JvmTimeline label is empty for the only JVM. */

/**
 * A row of pauses has the numbers of a Pause in their order, with times in microseconds and texts as indices of words. A row of a
 * gauge has milliseconds, and KiB or thousandths. Each row gives its start from the start of the one before, and then its length.
 * @typedef {{words: string[], jvms: ({pid: number, label: string} & Record<Gauge | "pauses", number[][]>)[]}} StoredTimeline
 */

/**
 * @param {string} base64
 * @returns {Promise<JvmTimeline[]>}
 */
async function readTimeline(base64) {
  /** @type {StoredTimeline} */
  const { words, jvms } = JSON.parse(new TextDecoder().decode(await unpack(base64)));
  /** @type {(rows: number[][], unit: number, from?: number) => Reading[]} */
  const readings = (rows, unit, from = 0) => rows.map(([step, length, value]) =>
    ({ from: from += step, to: from + Math.max(1, length), value: value * unit }));
  /** @type {(rows: number[][], start?: number) => Pause[]} */
  const pauses = (rows, start = 0) => rows.map(([step, length, count, stopped, reach, longest, isCoarse, operation, cause, culprit]) => ({
    from: (start += step) / 1000, to: (start + length) / 1000, count, stopped: stopped / 1000, reach: reach / 1000, longest: longest / 1000,
    isCoarse: Boolean(isCoarse), operation: words[operation], cause: words[cause], culprit: words[culprit],
  }));
  return jvms.map(jvm => ({
    ...jvm, pauses: pauses(jvm.pauses), heap: readings(jvm.heap, 1024), rss: readings(jvm.rss, 1024), throttled: readings(jvm.throttled, 0.001),
  }));
}

/**
 * A JVM is chosen while one of its threads shows. One without samples of this event is chosen until the reader leaves out another.
 * @param {JvmTimeline[]} timeline
 * @param {Profile} profile
 * @param {Uint8Array} hidden by thread
 */
function chosenJvms(timeline, { threads, sampledThreads }, hidden) {
  /** @type {Map<number | string, boolean>} by pid, or in a comparison by main class */
  const shows = new Map();
  for (const thread of sampledThreads) {
    const { pid, jvm } = threads[thread], key = pid || jvm;
    shows.set(key, shows.get(key) || !hidden[thread]);
  }
  const showsAll = [...shows.values()].every(Boolean);
  return timeline.filter(({ pid, label }) => !label || (shows.get(pid) ?? shows.get(label.split(` (${pid})`)[0]) ?? showsAll));
}

/**
 * For each of width columns, the share of its time that went to reaching safepoints, to the rest of the pauses, and to coarse ones.
 * Of several JVMs, a column has the one that was stopped for longest.
 * @param {JvmTimeline[]} jvms
 * @param {TimeRange} span
 * @param {number} width
 */
function pauseShares(jvms, [start, end], width) {
  const worst = Array.from({ length: width }, () => [0, 0, 0]), scale = width / (end - start);
  for (const { pauses } of jvms) {
    const shares = worst.map(() => [0, 0, 0]);
    /** @type {(part: number, from: number, to: number, stopped: number) => void} */
    const spread = (part, from, to, stopped) => {
      const left = (from - start) * scale, right = (to - start) * scale;
      for (let column = Math.max(0, Math.floor(left)); left < right && column < Math.min(width, right); column++)
        shares[column][part] += stopped / (to - from) * (Math.min(right, column + 1) - Math.max(left, column));
    };
    for (const { from, to, count, stopped, reach, isCoarse } of pauses) {
      const isExact = count === 1 && !isCoarse;
      spread(0, from, isExact ? from + reach : to, reach);
      spread(isCoarse ? 2 : 1, isExact ? from + reach : from, to, stopped - reach);
    }
    shares.forEach((share, column) => {
      if (share[0] + share[1] + share[2] > worst[column][0] + worst[column][1] + worst[column][2]) worst[column] = share;
    });
  }
  return worst;
}

/**
 * For each of width columns, the highest reading, or -1 if there is none.
 * @param {Reading[]} readings
 * @param {TimeRange} span
 * @param {number} width
 */
function gaugePeaks(readings, [start, end], width) {
  const peaks = new Float64Array(width).fill(-1), scale = width / (end - start);
  for (const { from, to, value } of readings) {
    for (let column = Math.max(0, Math.floor((from - start) * scale)); column < Math.min(width, (to - start) * scale); column++)
      peaks[column] = Math.max(peaks[column], value);
  }
  return peaks;
}

/** @param {number} share */
const formatPercent = share => `${share < 0.1 ? Number((100 * share).toPrecision(2)) : Math.round(100 * share)}%`;

/**
 * The pauses that touch a range, of the JVM that they stopped for longest.
 * @param {JvmTimeline[]} jvms
 * @param {TimeRange} range
 * @param {Clock} clock
 * @returns {string[]} lines; none if there is no pause
 */
function describePauses(jvms, [start, end], clock) {
  /** @type {(pauses: Pause[], key: "count" | "stopped" | "reach") => number} */
  const sum = (pauses, key) => pauses.reduce((total, pause) => total + pause[key], 0);
  const [worst] = jvms.map(({ label, pauses }) => ({ label, pauses: pauses.filter(({ from, to }) => from < end && to > start) }))
    .filter(({ pauses }) => pauses.length).sort((a, b) => sum(b.pauses, "stopped") - sum(a.pauses, "stopped"));
  if (!worst) return [];
  const { label, pauses } = worst, count = sum(pauses, "count"), reach = sum(pauses, "reach"), isCoarse = pauses.some(pause => pause.isCoarse);
  const main = pauses.reduce((a, b) => b.longest > a.longest ? b : a);
  const from = Math.floor(pauses[0].from), to = Math.ceil(Math.max(...pauses.map(pause => pause.to)));
  const time = (/** @type {number} */ length) => formatAmount(length, "millisecond"), stopped = time(sum(pauses, "stopped"));
  const when = count > 1 ? `${formatSeconds(from)} to ${formatSeconds(to)} s` : `At ${formatSeconds(from)} s`;
  const what = [main.operation, main.cause].filter(Boolean).join(": ");
  return [
    count > 1 ? `${formatCount(count)} pauses, ${stopped} in all` : `A pause of ${stopped}`,
    [when, clock.timeOfDay(from, 1), label].filter(Boolean).join(" · "),
    reach ? `${time(reach)} of that to reach ${count > 1 ? "their safepoints" : "the safepoint"}` : "",
    count > 1 && !isCoarse ? `The longest took ${time(main.longest)}${what && `, for ${what}`}` : what,
    main.culprit && `Held up by ${main.culprit}`,
    isCoarse ? "Coarse: from the JVM's counters, so the place in time is approximate" : "",
  ].filter(Boolean);
}
