/* Keeps the state in the address, and shows in every view what follows from it. */
/* global VIEWS, SWITCHES, sumRange, selectThreads, threadTotals, shownNodes, CalleeTree, CallerTree, pathTo, matchNames,
   Search, MatchWalk, pickSamples, bunchedNames, nameBands, stateBands, focusBands, Graph, GraphInput, MethodsView, Strip,
   Tracks, ThreadChooser, showCrumbs, describeMatch, describeSelection, KINDS, byId, inputById, showLegend, setAddress */
/* exported Page */

const KIND_LEGEND = {
  java: "Java", inlined: "Inlined", interpreted: "Interpreted", native: "Native", jvm: "JVM", kernel: "Kernel", class: "Class",
  other: "Thread or other",
};
const CHANGE_LEGEND = [
  { colour: "grown", label: "Grown or new" }, { colour: "unchanged", label: "The same, within noise" }, { colour: "shrunk", label: "Shrunk or gone" },
];

class Page {
  /**
   * @param {Profile} profile
   * @param {Clock} clock
   * @param {Address} address
   * @param {string} hash
   * @param {JvmTimeline[]} timeline
   * @param {FindingsPanel | null} findings
   */
  constructor(profile, clock, address, hash, timeline, findings) {
    /** @param {Partial<State>} change */
    const onChange = change => this.change(change);
    this.profile = profile;
    this.address = address;
    this.findings = findings;
    this.state = address.read(hash);
    /** @type {Map<string, {inputs: unknown[], value: any}>} */
    this.derived = new Map();
    const { total, baseTotal } = this.state.range || this.state.hidden.includes(1)
      ? selectThreads(profile, sumRange(profile, null), new Uint8Array(profile.threads.length)) : this.weights;
    this.all = { total, baseTotal };
    const colours = new Set(KINDS.filter((_, kind) => profile.kind.includes(kind)).map(({ colour }) => colour));
    this.kindLegend = Object.entries(KIND_LEGEND).filter(([colour]) => colours.has(colour)).map(([colour, label]) => ({ colour, label }));

    this.graph = new Graph(this.content);
    this.graphInput = new GraphInput(this.graph, frame => this.zoom(frame));
    this.methodsView = new MethodsView(profile, method => this.change({ method }));
    this.threadChooser = new ThreadChooser(profile, () => this.threadTotals, onChange);
    this.strip = profile.extent[1] ? new Strip(profile, clock, new Tracks(timeline, profile, clock), onChange) : null;
    byId("time").hidden = !this.strip;
    byId("widths-key").hidden = !profile.differential;
  }

  /** @param {string} hash */
  goTo(hash) {
    this.state = this.address.read(hash);
    this.show();
  }

  /**
   * What make gives, made anew only when one of the inputs is another.
   * @template T
   * @param {string} name
   * @param {unknown[]} inputs
   * @param {() => T} make
   * @returns {T}
   */
  derive(name, inputs, make) {
    let known = this.derived.get(name);
    if (!known?.inputs.every((input, at) => input === inputs[at])) this.derived.set(name, known = { inputs, value: make() });
    return known.value;
  }

  get shown() {
    return this.derive("shown", SWITCHES.map(name => this.state[name]), () => shownNodes(this.profile, this.state));
  }

  /** By leaf, of the chosen range. */
  get sums() {
    return this.derive("sums", [this.state.range], () => sumRange(this.profile, this.state.range));
  }

  get threadTotals() {
    return this.derive("threads", [this.sums], () => threadTotals(this.profile, this.sums));
  }

  /** Of the chosen range and threads. */
  get weights() {
    const { sums } = this, { hidden } = this.state;
    return this.derive("weights", [sums, hidden], () => selectThreads(this.profile, sums, hidden));
  }

  get callees() {
    return this.derive("callees", [this.weights, this.shown], () => new CalleeTree(this.weights, this.shown));
  }

  /** Widths come from the base if the reader wants that, or if the main side has nothing. */
  get baseWidths() {
    return this.profile.differential && (this.state.before || !this.weights.total);
  }

  /**
   * @param {FrameTree} tree
   * @param {number[]} path
   */
  findWithWidth(tree, path) {
    let frame = tree.find(path);
    while (frame.parent && !(this.baseWidths ? frame.baseTotal : frame.total)) frame = frame.parent;
    return frame;
  }

  get zoomed() {
    return this.findWithWidth(this.callees, this.state.zoom);
  }

  /** The weights within the flame graph's zoom, of which the other views are made. */
  get scope() {
    const { zoomed, weights } = this;
    return this.derive("scope", [zoomed], () => zoomed.parent ? weights.within(zoomed.nodes) : weights);
  }

  /** @returns {GraphContent} */
  get content() {
    const { view, root, reversedZoom } = this.state, { baseWidths } = this;
    if (view !== "reversed") return { tree: this.callees, zoomed: this.zoomed, downward: false, baseWidths };
    const tree = this.derive("callers", [this.scope, root], () => new CallerTree(this.scope, this.shown, root));
    return { tree, zoomed: this.findWithWidth(tree, reversedZoom), downward: true, baseWidths };
  }

  /** Null for none, and for an invalid one. */
  get search() {
    const text = this.state.search;
    return this.derive("search", [text, this.shown], () => {
      const names = text && matchNames(this.profile.names, text);
      return names ? new Search(this.profile, this.shown, names) : null;
    });
  }

  get bands() {
    const { profile, shown, search } = this, { hidden } = this.state, zoom = pathTo(this.zoomed);
    if (zoom.length || search) return this.derive("focus", [shown, zoom.join(), search], () => focusBands(profile, shown, zoom, search));
    if (profile.hasStates) return this.derive("states", [], () => stateBands(profile));
    const picks = this.derive("picks", [hidden], () => pickSamples(profile, hidden));
    const bunched = this.derive("bunched", [shown, picks], () => bunchedNames(profile, picks, shown));
    return this.derive("bands", [shown, bunched.join()], () => nameBands(profile, bunched, shown));
  }

  /**
   * @param {Partial<State>} change
   * @param {boolean} amends whether this continues the last change, so that Back undoes both
   */
  change(change, amends = false) {
    const before = this.address.write(this.state);
    this.state = { ...this.state, reveals: false, ...change };
    const address = this.address.write(this.state);
    if (address !== before) setAddress(address, amends);
    this.show();
  }

  /** @param {Frame} frame */
  zoom(frame) {
    this.change(this.state.view === "reversed" ? { reversedZoom: pathTo(frame) } : { zoom: pathTo(frame), reversedZoom: [] });
  }

  /**
   * The zoom stays on its frame, though other frames then lead to it.
   * @param {typeof SWITCHES[number]} name
   */
  toggle(name) {
    const { parent } = this.profile, { subtree } = this.weights, zoom = [];
    const change = { [name]: !this.state[name] }, shown = shownNodes(this.profile, { ...this.state, ...change });
    for (let node = this.zoomed.nodes.reduce((a, b) => subtree[b] > subtree[a] ? b : a); node; node = parent[node])
      if (shown[node]) zoom.push(this.profile.name[node]);
    this.change({ ...change, zoom: zoom.reverse() });
  }

  /** @param {number} direction 1 or -1 */
  stepToMatch(direction) {
    const { search, content } = this;
    if (!search || this.state.view === "methods") return;
    const walk = this.derive("walk", [search, content.zoomed, content.baseWidths], () => new MatchWalk(search, content));
    const frame = walk.step(direction);
    if (frame) this.graph.reveal(frame);
    byId("match-position").textContent = walk.position;
    this.graphInput.showStatus();
  }

  show() {
    const { state, profile, content, search, weights } = this, inTable = state.view === "methods";
    const isEmpty = !content.tree.root.total && !content.tree.root.baseTotal;
    byId("summary").textContent = describeSelection(profile, weights, this.all);
    byId("nothing").hidden = !isEmpty;
    byId("graph").hidden = byId("status").hidden = inTable || isEmpty;
    byId("methods").hidden = !inTable || isEmpty;
    this.showControls();
    this.showMatched();
    this.threadChooser.show(state);
    showCrumbs(profile.names, {
      zoom: pathTo(this.zoomed), root: state.root, reversedZoom: pathTo(content.zoomed), isReversed: content.downward,
    }, change => this.change(change));
    this.strip?.show(state, this.bands);
    if (inTable) this.methodsView.show(this.scope, this.shown, search?.names ?? null, state.method);
    else this.graph.show(content, search?.names ?? null);
    this.graphInput.showStatus();
    this.findings?.markCurrent();
    if (state.reveals) this.stepToMatch(1);
  }

  showControls() {
    const { state, profile, baseWidths } = this, inTable = state.view === "methods";
    for (const view of VIEWS) byId(`show-${view}`).ariaPressed = String(view === state.view);
    for (const name of SWITCHES) inputById(name).checked = state[name];
    inputById("launcher").disabled = state.java;
    byId("widths").hidden = inTable || !profile.differential;
    byId("widths-before").ariaPressed = String(baseWidths);
    byId("widths-after").ariaPressed = String(!baseWidths);
    const legend = inTable ? this.kindLegend : profile.differential ? CHANGE_LEGEND : [...this.kindLegend, ...profile.waits];
    showLegend(byId("legend"), legend);
  }

  showMatched() {
    const { search, state } = this, box = inputById("search"), isInvalid = state.search !== "" && !search;
    let message = isInvalid ? "Invalid regular expression" : "";
    if (search) {
      const { zoomed } = this.content;
      message = describeMatch(this.profile, search.matched(this.scope, zoomed.leaves ?? this.scope.leaves), zoomed);
    }
    if (box.value !== state.search) box.value = state.search;
    box.ariaInvalid = String(byId("matched").classList.toggle("invalid", isInvalid));
    byId("matched").textContent = message;
    byId("match-position").textContent = "";
    byId("match-steps").hidden = !search || state.view === "methods";
  }
}
