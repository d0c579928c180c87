/* The two boxes in which a range is typed. */
/* global rangeOf, formatSeconds, byId, inputById */
/* exported RangeInputs */

const TIME_FORMS = "Type a time such as 2.5, 250ms, 2m, -10s (before the end) or 14:32:05";

class RangeInputs {
  /**
   * @param {StateOwner} owner
   * @param {Clock} clock
   */
  constructor(owner, clock) {
    this.owner = owner;
    this.clock = clock;
    this.inputs = [inputById("from"), inputById("to")];
    this.inputs.forEach((input, end) => {
      input.title = TIME_FORMS;
      input.addEventListener("change", () => this.take(end));
    });
  }

  /**
   * The end that was typed last counts. If it passes the other, that gives way, so that the two can be typed in either order.
   * @param {number} end 0 for from, 1 for to
   */
  take(end) {
    const { profile, range } = this.owner.scene, { extent } = profile, text = this.inputs[end].value.trim();
    const time = text ? Math.round(this.clock.read(text)) : extent[end], ends = [...range];
    if (isNaN(time)) return this.complain(end, TIME_FORMS);
    if (end ? time <= extent[0] : time >= extent[1])
      return this.complain(end, `That is ${formatSeconds(time)} s, and the page holds ${extent.map(formatSeconds).join(" to ")} s`);
    ends[end] = time;
    if (ends[0] >= ends[1]) ends[1 - end] = extent[1 - end];
    const typed = rangeOf(profile, formatSeconds(ends[0]), formatSeconds(ends[1]));
    this.owner.change(typed ? { range: typed } : { range: null, span: null });
  }

  /** @type {(end: number, message: string) => void} */
  complain(end, message) {
    this.inputs[end].ariaInvalid = "true";
    byId("range-error").textContent = message;
  }

  /** @param {TimeRange} range */
  show(range) {
    this.inputs.forEach((input, end) => {
      // Setting even the same text would end its selection.
      if (input.value !== formatSeconds(range[end])) input.value = formatSeconds(range[end]);
      input.ariaInvalid = null;
    });
    byId("range-error").textContent = "";
  }
}
