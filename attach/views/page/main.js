/* Connects the controls, the pointer and the keys to the views. */
/* global Profile, forwardRoot, reversedRoot, KINDS, Graph, MethodTable, methodColumns, neighbourColumns,
   STATES, idleThreads, formatCount, formatAmount, formatShare, formatChange, textElement, swatch */

/** @typedef {"flame" | "reversed" | "methods"} View */

/** @type {View[]} */
const VIEWS = ["flame", "reversed", "methods"];
const KIND_LEGEND = {
  java: "Java", inlined: "Inlined", interpreted: "Interpreted", native: "Native", jvm: "JVM", kernel: "Kernel",
  other: "Thread or other", match: "Search match",
};
const STATE_LEGEND = { waiting: "Waiting", blocked: "Blocked on a lock", queued: "Waiting for a CPU" };
const CHANGE_LEGEND = { grown: "Grown or new", unchanged: "Same share", shrunk: "Shrunk or gone", match: "Search match" };
const TOOLTIP_GAP = 14;

/** @param {string} id */
const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {Profile} profile
 * @param {Frame} frame
 * @returns {string[]} lines, the name first
 */
function describe({ unit, names, differential, whole, baseSamples }, { name, total, baseTotal, mix, states }) {
  /** @type {(count: number, scaled: number) => string} */
  const samples = (count, scaled) => `${formatAmount(count, unit)}, ${formatShare(scaled, whole)}`;
  const lines = [names[name]];
  if (differential) {
    const ratio = !baseTotal ? "new" : !total ? "gone" : `×${(total / baseTotal).toFixed(2)}`;
    lines.push(`Before: ${samples(baseTotal * baseSamples / whole, baseTotal)}`, `After: ${samples(total, total)}`,
      `Change: ${formatChange(total - baseTotal, whole)} of all ${unit}s (${ratio})`);
  } else {
    lines.push(samples(total, total));
  }
  if (states.length) lines.push(STATES.flatMap(({ label }, state) => states[state] ? `${label} ${formatAmount(states[state], unit)}` : []).join(", "));
  const sum = mix.reduce((a, b) => a + b);
  const kinds = KINDS.flatMap(({ label }, kind) =>
    !mix[kind] || label === "other" ? [] : mix[kind] === sum ? label : `${label} ${(100 * mix[kind] / sum).toFixed(1)}%`);
  return kinds.length ? [...lines, kinds.join(", ")] : lines;
}

class Page {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    /** @type {View} */
    this.view = "flame";
    this.forward = forwardRoot(profile);
    /** @type {Frame | null} */
    this.reversed = null;
    /** @type {Method[] | null} */
    this.methods = null;
    this.searchBox = /** @type {HTMLInputElement} */ (byId("search"));
    const canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
    this.graph = new Graph(profile, this.forward, { canvas, scroller: byId("scroller"), spacer: byId("spacer") });

    /** @type {(id: string, title: string, columns: Column[]) => MethodTable} */
    const table = (id, title, columns) =>
      new MethodTable(profile, /** @type {HTMLTableElement} */ (byId(id)), title, columns, name => this.chooseMethod(name));
    this.methodTable = table("method-table", "Method", methodColumns(profile));
    this.callers = table("callers", "Callers", neighbourColumns(profile));
    this.callees = table("callees", "Callees", neighbourColumns(profile));
  }

  start() {
    byId("profile").hidden = false;
    byId("widths-key").hidden = !this.profile.differential;
    this.graph.baseWidths = !this.profile.samples;
    this.listenToControls();
    this.listenToGraph();
    this.setView("flame");
  }

  listenToControls() {
    for (const view of VIEWS) byId(`show-${view}`).addEventListener("click", () => this.setView(view));
    /** @type {(id: string, action: () => void) => void} */
    const onGraphButton = (id, action) => byId(id).addEventListener("click", () => {
      action();
      this.focusView();
    });
    onGraphButton("widths-before", () => this.setBaseWidths(true));
    onGraphButton("widths-after", () => this.setBaseWidths(false));
    onGraphButton("reset", () => this.resetZoom());
    this.searchBox.addEventListener("input", () => this.search());
    document.addEventListener("keydown", event => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.handleKey(event)) event.preventDefault();
    });
  }

  listenToGraph() {
    const { graph } = this, { scroller } = graph;
    const frameUnder = (/** @type {MouseEvent} */ event) => {
      const { left, top } = scroller.getBoundingClientRect();
      return graph.frameAt(event.clientX - left, event.clientY - top);
    };
    scroller.addEventListener("mousemove", event => this.showTooltip(frameUnder(event), event));
    scroller.addEventListener("mouseleave", () => this.hideTooltip());
    scroller.addEventListener("click", event => {
      const frame = frameUnder(event);
      if (frame) this.zoom(frame);
    });
    scroller.addEventListener("scroll", () => {
      this.hideTooltip();
      graph.draw();
    });
    scroller.addEventListener("keyup", event => {
      if (event.key === "Tab") this.select(graph.selected ?? graph.zoomed);
    });
    new ResizeObserver(() => graph.draw()).observe(byId("graph"));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => graph.draw());
  }

  /** @param {View} view */
  setView(view) {
    this.view = view;
    byId("graph").hidden = view === "methods";
    byId("methods").hidden = view !== "methods";
    const legend = this.profile.differential && view !== "methods" ? CHANGE_LEGEND : {
      ...KIND_LEGEND, ...["millisecond", "byte"].includes(this.profile.unit) && { class: "Class" }, ...this.profile.hasStates && STATE_LEGEND,
    };
    byId("legend").replaceChildren(...Object.entries(legend).map(([colour, text]) => {
      const item = textElement("li", text);
      item.prepend(swatch(colour));
      return item;
    }));
    if (view === "methods") {
      this.listMethods();
      const { selected } = this.graph;
      if (selected?.parent) this.chooseMethod(selected.name);
    } else {
      const root = view === "flame" ? this.forward : this.reversed ??= reversedRoot(this.profile);
      if (root === this.graph.root) this.graph.draw();
      else this.graph.show(root, view === "reversed");
    }
    this.updateControls();
    this.focusView();
  }

  focusView() {
    if (this.view !== "methods") this.graph.scroller.focus();
    else if (!this.methodTable.focus(0)) byId("show-methods").focus();
  }

  focusSearch() {
    this.searchBox.focus();
    this.searchBox.select();
  }

  updateControls() {
    const { graph, profile } = this, inTable = this.view === "methods";
    for (const view of VIEWS) byId(`show-${view}`).ariaPressed = String(view === this.view);
    byId("widths").hidden = inTable || !profile.differential;
    byId("widths-before").ariaPressed = String(graph.baseWidths);
    byId("widths-after").ariaPressed = String(!graph.baseWidths);
    byId("reset").toggleAttribute("disabled", inTable || graph.zoomed === graph.root);
    byId("status").textContent = graph.selected && !inTable ? describe(profile, graph.selected).join(" · ") : "";
    this.hideTooltip();
  }

  /** @param {Frame | null | undefined} frame */
  select(frame) {
    if (frame) this.graph.select(frame);
    this.updateControls();
  }

  /** @param {Frame} frame */
  zoom(frame) {
    this.graph.zoom(frame);
    this.select(frame);
  }

  resetZoom() {
    this.graph.reset();
    this.updateControls();
  }

  /** @param {boolean} baseWidths */
  setBaseWidths(baseWidths) {
    this.graph.setBaseWidths(baseWidths);
    this.updateControls();
  }

  /**
   * @param {Frame | undefined} frame
   * @param {MouseEvent} pointer
   */
  showTooltip(frame, { clientX, clientY }) {
    const tooltip = byId("tooltip");
    tooltip.hidden = !frame;
    this.graph.scroller.style.cursor = frame ? "pointer" : "";
    if (!frame) return;
    tooltip.replaceChildren(...describe(this.profile, frame).map(line => textElement("div", line)));
    // Measured at the left edge, where its last position cannot make it wrap.
    tooltip.style.left = "0";
    const { width, height } = tooltip.getBoundingClientRect();
    const fitsBelow = clientY + TOOLTIP_GAP + height < innerHeight;
    tooltip.style.left = `${Math.max(0, Math.min(clientX + TOOLTIP_GAP, innerWidth - width - TOOLTIP_GAP))}px`;
    tooltip.style.top = `${fitsBelow ? clientY + TOOLTIP_GAP : Math.max(0, clientY - TOOLTIP_GAP - height)}px`;
  }

  hideTooltip() {
    byId("tooltip").hidden = true;
  }

  search() {
    const { graph, profile } = this, text = this.searchBox.value;
    let pattern = null, message = "";
    try {
      if (text) pattern = new RegExp(text, text === text.toLowerCase() ? "i" : "");
    } catch {
      message = "Invalid regular expression";
    }
    this.searchBox.ariaInvalid = String(byId("matched").classList.toggle("invalid", message !== ""));
    graph.matches = pattern && Uint8Array.from(profile.names, name => Number(pattern.test(name)));
    if (graph.matches) {
      const { total, baseTotal } = profile.matched(graph.matches), share = formatShare(total, profile.whole);
      if (!total && !baseTotal) message = "No match";
      else if (profile.differential) message = `Matched ${formatShare(baseTotal, profile.whole)} before, ${share} after`;
      else message = `Matched ${share} (${formatCount(total)} of ${formatCount(profile.whole)})`;
    }
    byId("matched").textContent = message;
    if (this.view === "methods") this.listMethods();
    else graph.draw();
  }

  listMethods() {
    const { matches } = this.graph;
    this.methods ??= this.profile.methods();
    this.methodTable.show(this.methods.filter(method => !matches || matches[method.name]));
  }

  /** @param {number} name */
  chooseMethod(name) {
    // The row that has the focus is about to go, if it is a caller or a callee.
    const focused = [this.callers, this.callees].find(({ body }) => body.contains(document.activeElement));
    const callers = this.profile.callers(name), callees = this.profile.callees(name);
    byId("method-name").textContent = this.profile.names[name];
    byId("status").textContent = `${this.profile.names[name]} · callers: ${callers.length} · callees: ${callees.length}`;
    this.methodTable.mark(name);
    this.callers.show(callers);
    this.callees.show(callees);
    if (focused && !focused.focus(0)) this.focusView();
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} whether the key was ours
   */
  handleKey(event) {
    const { key, target } = event;
    if (key === "Escape") {
      this.searchBox.value = "";
      this.search();
      if (target !== this.searchBox) this.resetZoom();
      this.focusView();
      return true;
    }
    if (target === this.searchBox) {
      if (key === "Enter") this.focusView();
      return key === "Enter";
    }
    const view = VIEWS.find(name => name[0] === key);
    if (view) this.setView(view);
    else if (key === "/") this.focusSearch();
    else if (key === "b" && this.profile.differential) this.setBaseWidths(!this.graph.baseWidths);
    else return this.view !== "methods" && !(target instanceof HTMLButtonElement) && this.handleGraphKey(event);
    return true;
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} whether the key was ours
   */
  handleGraphKey({ key, shiftKey }) {
    const { graph } = this, frame = graph.selected ?? graph.zoomed;
    const [outward, inward] = graph.downward ? ["ArrowDown", "ArrowUp"] : ["ArrowUp", "ArrowDown"];
    switch (key) {
      case outward: this.select(graph.widestChild(frame) ?? frame); break;
      case inward: this.select(frame.parent ?? frame); break;
      case "ArrowLeft": this.select(graph.beside(frame, -1, shiftKey) ?? frame); break;
      case "ArrowRight": this.select(graph.beside(frame, 1, shiftKey) ?? frame); break;
      case "Enter": this.zoom(frame); break;
      case "Backspace": this.zoom(graph.zoomed.parent ?? graph.root); break;
      default: return false;
    }
    return true;
  }
}

function main() {
  const source = byId("data");
  /** @type {ProfileData} */
  const data = JSON.parse(source.textContent ?? "");
  // Its text may be tens of megabytes.
  source.remove();
  const all = new Profile(data), idle = idleThreads(all), hidesIdle = location.hash === "#hide-idle";
  const profile = hidesIdle ? new Profile(data, idle) : all, { samples, baseSamples } = profile;
  byId("hide-idle").hidden = !idle.length || idle.reduce((sum, thread) => sum + all.total[thread], 0) === all.samples;
  byId("hide-idle").textContent = `${hidesIdle ? "Show" : "Hide"} ${formatAmount(idle.length, "idle thread")}`;
  byId("hide-idle").addEventListener("click", () => { location.hash = hidesIdle ? "" : "hide-idle"; });
  addEventListener("hashchange", () => location.reload());
  document.title = byId("title").textContent = data.title;
  const counts = profile.differential
    ? `${formatAmount(baseSamples, data.unit)} before, ${formatCount(samples)} after, compared by share`
    : formatAmount(samples, data.unit);
  byId("summary").textContent = data.event ? `${data.event}: ${counts}` : counts;
  if (profile.whole) new Page(profile).start();
  else byId("empty").hidden = false;
}

main();
