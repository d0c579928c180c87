/* Lays a tree of frames out, draws the rows in view, and keeps the selected frame, which is to the graph what the focus is to a form. */
/* global STATES, STATE, shortName, byId, clearCanvas, themeColour */
/* exported Graph */

const ROW_HEIGHT = 18;
const THINNEST_FRAME = 0.5;
const LABEL_PADDING = 4;
const NARROWEST_LABEL = 28;
/** Rows laid out beyond the view. With them the scroll bar is exact for most profiles, and an upper bound for the rest. */
const ROWS_AHEAD = 20;
/** So many of a zoomed frame's ancestors stay in view. */
const ROWS_BEHIND = 2;

/**
 * @param {string} from #rrggbb
 * @param {string} to #rrggbb
 * @param {number} amount from 0 to 1
 */
function blend(from, to, amount) {
  const channel = (/** @type {number} */ at) =>
    Math.round(parseInt(from.slice(at, at + 2), 16) * (1 - amount) + parseInt(to.slice(at, at + 2), 16) * amount);
  return `rgb(${channel(1)} ${channel(3)} ${channel(5)})`;
}

/** The canvas is only as large as the view. The scroller lies over it, and the spacer gives that its range. */
class Graph {
  /** @param {GraphContent} content */
  constructor(content) {
    this.profile = content.tree.profile;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.scroller = byId("scroller");
    this.content = content;
    this.hasShown = false;
    /** @type {Frame | null} */
    this.selected = null;
    /** @type {Uint8Array | null} by name */
    this.matches = null;
    /** @type {Comparison | null} */
    this.comparison = null;
    this.width = 0;
    /** @type {Frame[][]} the frames wide enough to draw, by depth, as far as they are laid out */
    this.rows = [];
    /** @type {Map<string, number>} */
    this.letterWidths = new Map();
    /** @type {Map<string, string>} */
    this.palette = new Map();
  }

  get widest() {
    return this.content.widest;
  }

  /** @param {Frame} frame */
  weight(frame) {
    return this.content.baseWidths ? frame.baseTotal : frame.total;
  }

  /** @param {Frame} frame */
  span(frame) {
    if (frame.depth <= this.widest.depth) return { x: 0, width: this.width };
    const scale = this.width / this.weight(this.widest);
    const offset = this.content.baseWidths ? frame.baseStart - this.widest.baseStart : frame.start - this.widest.start;
    return { x: offset * scale, width: this.weight(frame) * scale };
  }

  /** How far the view is from the root, in pixels. */
  get scrolled() {
    return Math.max(0, this.content.downward ? this.scroller.scrollTop : -this.scroller.scrollTop);
  }

  set scrolled(distance) {
    this.scroller.scrollTop = this.content.downward ? distance : -distance;
  }

  /**
   * @param {GraphContent} content
   * @param {Uint8Array | null} matches
   * @param {Comparison | null} comparison
   */
  show(content, matches, comparison) {
    const { zoomed, match, widest, downward } = content, isNew = !this.hasShown || content !== this.content;
    const hasMoved = !this.hasShown || widest.depth !== this.widest.depth || downward !== this.content.downward;
    Object.assign(this, { content, matches, comparison, hasShown: true });
    this.scroller.classList.toggle("downward", downward);
    if (isNew) {
      this.selected = match ?? (zoomed.parent && zoomed);
      this.rows = [];
      if (match) this.scrollTo(match.depth - Math.floor(this.scroller.clientHeight / ROW_HEIGHT / 2));
      else if (hasMoved) this.scrollTo(zoomed.depth - ROWS_BEHIND);
    }
    this.draw();
  }

  /** @param {number} depth the row to put at the root's edge, if there are enough beyond it */
  scrollTo(depth) {
    this.layOut(depth + Math.ceil(this.scroller.clientHeight / ROW_HEIGHT));
    this.scrolled = Math.max(0, depth) * ROW_HEIGHT;
  }

  /** @param {number} depth the deepest row needed */
  layOut(depth) {
    if (this.scroller.clientWidth !== this.width) this.rows = [];
    this.width = this.scroller.clientWidth;
    if (!this.rows.length) {
      for (let frame = /** @type {Frame | null} */ (this.widest); frame; frame = frame.parent) this.rows.push([frame]);
      this.rows.reverse();
    }
    const least = THINNEST_FRAME * this.weight(this.widest) / this.width;
    let last = this.rows[this.rows.length - 1];
    while (last.length && this.rows.length <= depth + ROWS_AHEAD) {
      const row = [];
      for (const frame of last)
        for (const child of this.content.tree.childrenOf(frame)) if (this.weight(child) > 0 && this.weight(child) >= least) row.push(child);
      this.rows.push(last = row);
    }
    const beyond = last.reduce((most, frame) => Math.max(most, frame.height), -1);
    const rowCount = Math.max(this.rows.length + beyond, (this.selected?.depth ?? 0) + 1);
    byId("spacer").style.height = `${rowCount * ROW_HEIGHT}px`;
  }

  /** @param {number} depth */
  rowTop(depth) {
    const distance = depth * ROW_HEIGHT - this.scrolled;
    return Math.round(this.content.downward ? distance : this.scroller.clientHeight - distance - ROW_HEIGHT);
  }

  /**
   * @param {number} x from the view's left
   * @param {number} y from the view's top
   */
  frameAt(x, y) {
    const distance = this.scrolled + (this.content.downward ? y : this.scroller.clientHeight - y);
    return this.rows[Math.floor(distance / ROW_HEIGHT)]?.find(frame => {
      const span = this.span(frame);
      return x >= span.x && x < span.x + span.width;
    });
  }

  /** @param {Frame} frame */
  select(frame) {
    this.selected = frame;
    this.layOut(frame.depth);
    const distance = frame.depth * ROW_HEIGHT;
    this.scrolled = Math.min(distance, Math.max(this.scrolled, distance + ROW_HEIGHT - this.scroller.clientHeight));
    this.draw();
  }

  /**
   * @param {Frame} frame
   * @returns {Frame | undefined}
   */
  widestChild(frame) {
    if (frame.depth < this.widest.depth) return this.rows[frame.depth + 1][0];
    let widest;
    for (const child of this.content.tree.childrenOf(frame)) if (this.weight(child) > (widest ? this.weight(widest) : 0)) widest = child;
    return widest;
  }

  /**
   * @param {Frame} frame
   * @param {number} direction -1 for left, 1 for right
   * @param {boolean} thinToo whether to stop at siblings too thin to draw
   * @returns {Frame | undefined}
   */
  beside(frame, direction, thinToo) {
    if (!frame.parent || frame.depth <= this.widest.depth) return undefined;
    const { x } = this.span(frame);
    /** @type {(frames: Frame[]) => Frame | undefined} */
    const nearest = frames => frames
      .filter(other => this.weight(other) > 0 && (this.span(other).x - x) * direction > 0)
      .at(direction > 0 ? 0 : -1);
    return (thinToo ? nearest(this.content.tree.childrenOf(frame.parent)) : undefined) ?? nearest(this.rows[frame.depth] ?? []);
  }

  /** @param {string} name a custom property of page.css */
  colour(name) {
    let colour = this.palette.get(name);
    if (colour === undefined) this.palette.set(name, colour = themeColour(name));
    return colour;
  }

  /** @param {Frame} frame */
  fill(frame) {
    if (frame.parent && this.matches?.[frame.name]) return this.colour("match");
    const { content: { tree }, comparison } = this;
    if (comparison) {
      const change = comparison.changeOfFrame(tree, frame), ratio = comparison.ratioOf(frame);
      return blend(this.colour("unchanged"), this.colour(change > 0 ? "grown" : "shrunk"), change && 1 - Math.min(ratio, 1 / ratio));
    }
    const { colour, state } = tree.findLook(frame);
    if (!this.profile.hasStates || state === STATE.running || colour === "class") return this.colour(colour);
    // Paler outside Java, so that the method which waits stands out from the way it waits.
    const isNative = colour === "native" || colour === "jvm" || colour === "kernel";
    return blend(this.colour(STATES[state].colour), this.colour("page"), isNative ? 0.4 : 0);
  }

  /**
   * As much of text as fits. It sums cached letter widths, since a name may be very long.
   * @param {string} text
   * @param {number} room
   */
  fitting(text, room) {
    let length = 0;
    for (const letter of text) {
      let width = this.letterWidths.get(letter);
      if (width === undefined) this.letterWidths.set(letter, width = this.context.measureText(letter).width);
      if ((room -= width) < 0) break;
      length += letter.length;
    }
    return text.slice(0, length);
  }

  /**
   * @param {string} name
   * @param {number} room
   */
  label(name, room) {
    if (this.fitting(name, room) === name) return name;
    const short = shortName(name);
    return this.fitting(short, room) === short ? short : `${this.fitting(short, room - 10)}…`;
  }

  /**
   * Most frames are thin, and have their neighbour's colour. To set that again would cost more than to draw them.
   * @param {number} depth
   */
  drawRow(depth) {
    const { context } = this, top = this.rowTop(depth);
    let latest = "";
    context.globalAlpha = depth < this.widest.depth ? 0.5 : 1;
    for (const frame of this.rows[depth]) {
      const { x, width } = this.span(frame), fill = this.fill(frame);
      if (fill !== latest) context.fillStyle = latest = fill;
      context.fillRect(x, top, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
      if (width < NARROWEST_LABEL) continue;
      // A pale row has only one frame.
      context.globalAlpha = 1;
      context.fillStyle = latest = this.colour("label");
      context.fillText(this.label(this.profile.names[frame.name], width - 2 * LABEL_PADDING), x + LABEL_PADDING, top + 13);
    }
  }

  draw() {
    const { context } = this, { clientWidth: width, clientHeight: height } = this.scroller;
    if (!width) return;
    this.layOut(Math.ceil((this.scrolled + height) / ROW_HEIGHT));
    clearCanvas(this.canvas, width, height);
    this.palette.clear();

    const first = Math.floor(this.scrolled / ROW_HEIGHT), end = Math.ceil((this.scrolled + height) / ROW_HEIGHT);
    for (let depth = first; depth < Math.min(end, this.rows.length); depth++) this.drawRow(depth);
    if (this.selected) {
      const span = this.span(this.selected);
      context.globalAlpha = 1;
      context.lineWidth = 2;
      context.strokeStyle = this.colour("text");
      context.strokeRect(span.x + 1, this.rowTop(this.selected.depth), Math.max(1, span.width - 3), ROW_HEIGHT - 1);
    }
  }
}
