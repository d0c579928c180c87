/* The rows that share the strip's axis: pauses above its samples, and gauges below. */
/* global chosenJvms, pauseShares, gaugePeaks, describePauses, formatAmount, formatPercent, formatSeconds, byId, textElement,
   clearCanvas, themeColour */
/* exported Tracks */

/** In the order of pauseShares. */
const PAUSE_PARTS = [
  { colour: "reaching", label: "Reaching a safepoint" }, { colour: "pause", label: "Pause" }, { colour: "coarse", label: "Pauses, timed coarsely" },
];
/** A share's scale ends no lower than this, so that a harmless one looks small. */
const LEAST_SHARE = 0.1;
/** A pause can be thinner than a pixel, so the pointer need only come this near. */
const PAUSE_REACH = 2;
/** In a tooltip. */
const MOST_READINGS = 5;

/** @param {number} bytes */
const formatBytes = bytes => formatAmount(bytes, "byte");

/** @type {{gauge: Gauge, name: string, least: number, format: (value: number) => string}[]} */
const GAUGES = [
  { gauge: "heap", name: "Heap used", least: 1, format: formatBytes },
  { gauge: "rss", name: "RSS", least: 1, format: formatBytes },
  { gauge: "throttled", name: "Throttled", least: LEAST_SHARE, format: formatPercent },
];

/** A canvas, with its name and its scale to the left. */
class Track {
  /**
   * @param {string} id
   * @param {string} name
   */
  constructor(id, name) {
    this.row = Object.assign(textElement("div", "", "track"), { id, hidden: true });
    this.canvas = Object.assign(document.createElement("canvas"), { ariaHidden: "true" });
    this.scale = textElement("span", "");
    const label = textElement("div", `${name} `, "track-label");
    label.append(this.scale);
    this.row.append(label, this.canvas);
  }

  /**
   * @param {number} width
   * @param {string} top the value at its upper edge
   */
  clear(width, top) {
    const height = this.row.clientHeight;
    this.scale.textContent = `0–${top}`;
    return { context: clearCanvas(this.canvas, width, height), height };
  }
}

class Tracks {
  /**
   * @param {JvmTimeline[]} timeline
   * @param {Profile} profile
   * @param {Clock} clock
   */
  constructor(timeline, profile, clock) {
    this.timeline = timeline;
    this.profile = profile;
    this.clock = clock;
    /** The chosen ones. */
    this.jvms = timeline;
    this.span = profile.extent;
    this.width = 0;
    this.pauses = new Track("track-pauses", "Pauses");
    this.gauges = GAUGES.map(type => ({ ...type, track: new Track(`track-${type.gauge}`, type.name) }));
    byId("activity").before(this.pauses.row);
    byId("activity").after(...this.gauges.map(({ track }) => track.row));
    byId("strip").classList.toggle("has-tracks", timeline.length > 0);
  }

  /**
   * Only a track with data takes room.
   * @param {Uint8Array} hidden by thread
   */
  choose(hidden) {
    this.jvms = chosenJvms(this.timeline, this.profile, hidden);
    this.pauses.row.hidden = !this.jvms.some(jvm => jvm.pauses.length);
    for (const { gauge, track } of this.gauges) track.row.hidden = !this.jvms.some(jvm => jvm[gauge].length);
  }

  /**
   * @param {TimeRange} span
   * @param {number} width
   * @returns {{colour: string, label: string}[]} what the legend has to explain
   */
  draw(span, width) {
    this.span = span;
    this.width = width;
    for (const gauge of this.gauges) if (!gauge.track.row.hidden) this.drawGauge(gauge);
    return this.pauses.row.hidden ? [] : this.drawPauses();
  }

  drawPauses() {
    const columns = pauseShares(this.jvms, this.span, this.width), totals = columns.map(([a, b, c]) => a + b + c);
    // Pauses whose times are approximate can overlap.
    const top = Math.min(1, Math.max(LEAST_SHARE, ...totals)), { context, height } = this.pauses.clear(this.width, formatPercent(top));
    const colours = PAUSE_PARTS.map(({ colour }) => themeColour(colour));
    columns.forEach((shares, x) => {
      // The shortest pause still gets a pixel.
      const scale = Math.max(height / Math.max(top, totals[x]), 1 / totals[x]);
      let y = height;
      shares.forEach((share, part) => {
        if (!share) return;
        context.fillStyle = colours[part];
        context.fillRect(x, y -= share * scale, 1, share * scale);
      });
    });
    return PAUSE_PARTS.filter((_, part) => columns.some(shares => shares[part]));
  }

  /**
   * Each JVM has its own line, which breaks off where it has no readings.
   * @param {Tracks["gauges"][number]} type
   */
  drawGauge({ gauge, least, format, track }) {
    const { width } = this, lines = this.jvms.filter(jvm => jvm[gauge].length).map(jvm => gaugePeaks(jvm[gauge], this.span, width));
    const top = lines.reduce((most, peaks) => Math.max(most, ...peaks), least), { context, height } = track.clear(width, format(top));
    context.strokeStyle = context.fillStyle = themeColour(`gauge-${gauge}`);
    for (const peaks of lines) {
      const line = new Path2D(), area = new Path2D();
      for (let x = 0, end = 0; x < width; x = end) {
        while (end < width && peaks[end] === peaks[x]) end++;
        if (peaks[x] < 0) continue;
        const y = 0.5 + (height - 1) * (1 - peaks[x] / top);
        if (x && peaks[x - 1] >= 0) line.lineTo(x, y);
        else line.moveTo(x, y);
        line.lineTo(end, y);
        area.rect(x, y, end - x, height - y);
      }
      context.globalAlpha = 0.25 / lines.length;
      context.fill(area);
      context.globalAlpha = lines.length > 1 ? 0.6 : 1;
      context.stroke(line);
    }
  }

  /**
   * @param {MouseEvent} pointer
   * @returns {string[] | null} the lines of a tooltip; null unless the pointer is on a track
   */
  describe({ clientX, clientY }) {
    const isUnder = (/** @type {Track} */ { row }) => clientY >= row.getBoundingClientRect().top - 2 && clientY < row.getBoundingClientRect().bottom;
    const [start, end] = this.span, step = (end - start) / this.width;
    const column = Math.max(0, Math.min(this.width - 1, Math.floor(clientX - byId("strip").getBoundingClientRect().left))), from = start + column * step;
    if (isUnder(this.pauses)) return describePauses(this.jvms, [from - PAUSE_REACH * step, from + (PAUSE_REACH + 1) * step], this.clock);
    const type = this.gauges.find(({ track }) => isUnder(track));
    if (!type) return null;
    const readings = this.jvms.map(jvm => ({ label: jvm.label, value: gaugePeaks(jvm[type.gauge], [from, from + step], 1)[0] }))
      .filter(({ value }) => value >= 0).sort((a, b) => b.value - a.value);
    const lines = readings.slice(0, MOST_READINGS).map(({ label, value }) => `${type.name}: ${type.format(value)}${label && ` in ${label}`}`);
    if (readings.length > MOST_READINGS) lines.push(`and ${formatAmount(readings.length - MOST_READINGS, "more JVM")}`);
    const when = [`${formatSeconds(Math.round(from))} s`, this.clock.timeOfDay(from, 1000)].filter(Boolean).join(" · ");
    return [when, ...lines.length ? lines : [`${type.name}: no reading`]];
  }
}
