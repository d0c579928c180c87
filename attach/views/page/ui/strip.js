/* The strip of activity over time, on which a range is selected. */
/* global sumOverTime, rangeOf, RangeInputs, formatAmount, formatSeconds, byId, textElement, swatch, showLegend, clearCanvas,
   themeColour, showTooltip, hideTooltip */
/* exported Strip */

const AXIS_HEIGHT = 16;
const NARROWEST_COLUMN = 3;
/** With fewer samples in a column, the strip would show only chance. */
const SAMPLES_IN_COLUMN = 16;
const FEWEST_COLUMNS = 30;
const TICK_GAP = 90;
const SHORTEST_DRAG = 3;
/** @type {Record<string, string>} what the strip's height is, by unit */
const ACTIVITY_LABELS = { sample: "Samples", millisecond: "Threads", byte: "Allocated" };

class Strip {
  /**
   * @param {StateOwner} owner
   * @param {Clock} clock
   * @param {Tracks} tracks
   */
  constructor(owner, clock, tracks) {
    const { profile } = owner.scene;
    this.owner = owner;
    this.profile = profile;
    this.clock = clock;
    this.tracks = tracks;
    this.area = byId("strip");
    this.inputs = new RangeInputs(owner, clock);
    /** @type {{bands: Bands, hidden: Uint8Array, span: TimeRange} | null} what is drawn */
    this.content = null;
    /** @type {Float64Array[]} for each step of time, the weight of each band */
    this.columns = [];
    this.step = 1;

    this.listenToDrags();
    this.area.addEventListener("mousemove", event => event.buttons ? hideTooltip() : this.hover(event));
    this.area.addEventListener("mouseleave", hideTooltip);
    byId("magnify").addEventListener("click", () => owner.change({ span: owner.scene.state.range }));
    byId("all-time").addEventListener("click", () => owner.change({ range: null, span: null }));
    byId("activity-label").textContent = profile.isInUse ? "In use, by when made" : ACTIVITY_LABELS[profile.unit] ?? "Events";
    byId("range-side").hidden = !profile.differential;
  }

  get span() {
    return this.owner.scene.state.span ?? this.profile.extent;
  }

  /** A click selects all that the strip shows. */
  listenToDrags() {
    const { area, owner } = this;
    /** @type {number | null} */
    let anchor = null;
    /** @type {(from: number, to: number) => TimeRange | null} */
    const dragged = (from, to) => Math.abs(to - from) < SHORTEST_DRAG ? null
      : rangeOf(this.profile, formatSeconds(this.timeAt(Math.min(from, to))), formatSeconds(this.timeAt(Math.max(from, to))));
    area.addEventListener("pointerdown", event => {
      if (event.button) return;
      anchor = event.clientX;
      area.setPointerCapture(event.pointerId);
    });
    area.addEventListener("pointermove", event => anchor !== null && this.markRange(dragged(anchor, event.clientX)));
    area.addEventListener("pointerup", event => {
      if (anchor !== null) owner.change({ range: dragged(anchor, event.clientX) });
      anchor = null;
    });
    area.addEventListener("pointercancel", () => {
      anchor = null;
      this.markRange(owner.scene.state.range);
    });
  }

  /** @param {number} clientX */
  timeAt(clientX) {
    const { left, width } = this.area.getBoundingClientRect(), [from, to] = this.span;
    return Math.round(from + (to - from) * Math.max(0, Math.min(1, (clientX - left) / width)));
  }

  /** @param {MouseEvent} pointer */
  hover(pointer) {
    const lines = this.tracks.describe(pointer)?.map(line => textElement("div", line)) ?? this.describeColumn(pointer);
    if (lines.length) showTooltip(lines, pointer);
    else hideTooltip();
  }

  /** @param {MouseEvent} pointer */
  describeColumn(pointer) {
    const { columns, step, content, profile } = this, [start, end] = this.span;
    const at = Math.min(columns.length - 1, Math.floor((this.timeAt(pointer.clientX) - start) / step)), from = start + at * step;
    if (!content || at < 0) return [];
    const when = [`${formatSeconds(from)} to ${formatSeconds(Math.min(end, from + step))} s`, this.clock.timeOfDay(from, step)];
    const lines = content.bands.entries.flatMap(({ colour, label }, band) => {
      const line = textElement("div", `${label}: ${formatAmount(columns[at][band], profile.unit)}`);
      line.prepend(swatch(colour));
      return columns[at][band] ? line : [];
    });
    return [textElement("div", when.filter(Boolean).join(" · ")), ...lines.reverse()];
  }

  /** @param {TimeRange | null} range */
  markRange(range) {
    const [start, end] = this.span, [from, to] = range ?? this.span, marker = byId("range");
    marker.hidden = from === start && to === end;
    marker.style.left = `${Math.max(-1, 100 * (from - start) / (end - start))}%`;
    marker.style.right = `${Math.max(-1, 100 * (end - to) / (end - start))}%`;
    this.inputs.show([from, to]);
  }

  /** @param {Scene} scene */
  show({ state, hidden, bands }) {
    const before = this.content, { range, span } = state;
    this.content = { bands, hidden, span: this.span };
    this.markRange(range);
    byId("magnify").toggleAttribute("disabled", !range || String(range) === String(span));
    byId("all-time").toggleAttribute("disabled", !range && !span);
    if (hidden !== before?.hidden) this.tracks.choose(state.hidden);
    if (bands !== before?.bands || hidden !== before.hidden || String(this.span) !== String(before.span)) this.draw();
  }

  draw() {
    const { clientWidth: width, clientHeight } = byId("activity"), { profile, content } = this, [from, to] = this.span;
    if (!content || !width) return;
    const samples = profile.sampleLeaf.length * (to - from) / (profile.extent[1] - profile.extent[0]), { entries } = content.bands;
    const step = Math.ceil((to - from) / Math.min(width / NARROWEST_COLUMN, Math.max(FEWEST_COLUMNS, samples / SAMPLES_IN_COLUMN)));
    const sums = sumOverTime(profile, content.hidden, content.bands, this.span, step);
    const columns = Array.from({ length: sums.length / entries.length }, (_, at) => sums.subarray(at * entries.length, (at + 1) * entries.length));
    Object.assign(this, { columns, step });
    const peak = Math.max(...columns.map(column => column.reduce((a, b) => a + b)));

    const context = clearCanvas(/** @type {HTMLCanvasElement} */ (byId("strip-canvas")), width, clientHeight);
    const floor = clientHeight - AXIS_HEIGHT, colours = entries.map(({ colour }) => themeColour(colour));
    const edge = (/** @type {number} */ at) => Math.round(at * step * width / (to - from));
    columns.forEach((column, at) => {
      let top = floor;
      column.forEach((weight, band) => {
        if (!weight) return;
        context.fillStyle = colours[band];
        top -= floor * weight / peak;
        context.fillRect(edge(at), top, edge(at + 1) - edge(at), floor * weight / peak);
      });
    });
    this.drawAxis(context, width, floor);
    showLegend(byId("bands"), [...entries.filter((_, band) => columns.some(column => column[band])), ...this.tracks.draw(this.span, width)]);
  }

  /** @type {(context: CanvasRenderingContext2D, width: number, top: number) => void} */
  drawAxis(context, width, top) {
    const [from, to] = this.span;
    context.fillStyle = themeColour("muted");
    for (const { time, label } of this.clock.ticks(this.span, (to - from) * TICK_GAP / width)) {
      const x = Math.round((time - from) * width / (to - from));
      context.fillRect(x, top, 1, 5);
      if (x + 4 + context.measureText(label).width < width) context.fillText(label, x + 4, top + 13);
    }
  }
}
