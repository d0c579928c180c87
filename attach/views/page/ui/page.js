/* Shows a scene of one event in every part of the page. The parts keep no choices: they ask the owner of the state for a change. */
/* global VIEWS, SWITCHES, KINDS, KIND, Clock, Graph, GraphInput, MethodsView, Strip, Tracks, ThreadChooser, showCrumbs, describeMatch,
   describeSelection, describeDoubt, sumMatched, formatCount, byId, inputById, textElement, showLegend */
/* exported Page */

const KIND_LEGEND = {
  java: "Java", inlined: "Inlined", interpreted: "Interpreted", native: "Native", jvm: "JVM", kernel: "Kernel", class: "Class",
  other: "Thread or other",
};

/** @param {boolean} isByShare */
const changeLegend = isByShare => [
  { colour: "grown", label: isByShare ? "A larger share, or new" : "Grown or new" },
  { colour: "unchanged", label: "The same, within noise" },
  { colour: "shrunk", label: isByShare ? "A smaller share, or gone" : "Shrunk or gone" },
];

class Page {
  /**
   * @param {StateOwner} owner
   * @param {JvmTimeline[]} timeline
   * @param {FindingsPanel | null} findings
   */
  constructor(owner, timeline, findings) {
    const { profile, content } = owner.scene, clock = new Clock(profile.description.sides[0]);
    this.owner = owner;
    this.profile = profile;
    this.findings = findings;
    const colours = new Set(KINDS.filter((_, kind) => kind < KIND.holder && profile.kind.includes(kind)).map(({ colour }) => colour));
    this.kindLegend = Object.entries(KIND_LEGEND).filter(([colour]) => colours.has(colour)).map(([colour, label]) => ({ colour, label }));

    this.graph = new Graph(content);
    this.graphInput = new GraphInput(this.graph, owner);
    this.methodsView = new MethodsView(owner);
    this.threadChooser = new ThreadChooser(owner);
    this.strip = profile.extent[1] ? new Strip(owner, clock, new Tracks(timeline, profile, clock)) : null;
    byId("time").hidden = !this.strip;
    byId("widths-key").hidden = byId("shares-label").hidden = !profile.differential;
    byId("pooled-label").hidden = !profile.poolNames.some(Boolean);
  }

  /** @param {Scene} scene */
  show(scene) {
    const { state, weights } = scene, inTable = state.view === "methods", isEmpty = !weights.total && !weights.baseTotal;
    byId("summary").textContent = describeSelection(scene);
    byId("doubt").replaceChildren(...describeDoubt(scene).map(line => textElement("li", line)));
    const change = this.profile.description.comparison?.text, isNarrowed = state.range || scene.hidden.includes(1);
    byId("change").textContent = change ? `Total${isNarrowed ? " of all threads and times" : ""}: ${change}` : "";
    byId("nothing").hidden = !isEmpty;
    byId("graph").hidden = byId("status").hidden = inTable || isEmpty;
    byId("methods").hidden = !inTable || isEmpty;
    this.showControls(scene);
    this.showMatched(scene);
    this.threadChooser.show(scene);
    showCrumbs(scene, change => this.owner.change(change));
    this.strip?.show(scene);
    if (inTable) this.methodsView.show(scene);
    else this.graph.show(scene.content, scene.search?.names ?? null, scene.comparison);
    this.graphInput.showStatus();
    this.findings?.markCurrent(this.owner.hashOf(scene));
  }

  /** @param {Scene} scene */
  showControls({ state, profile, baseWidths, comparison }) {
    const inTable = state.view === "methods";
    for (const view of VIEWS) byId(`show-${view}`).ariaPressed = String(view === state.view);
    for (const name of SWITCHES) inputById(name).checked = state[name];
    inputById("launcher").disabled = state.java;
    inputById("pooled").disabled = state.merged;
    byId("widths").hidden = inTable || !profile.differential;
    byId("widths-before").ariaPressed = String(baseWidths);
    byId("widths-after").ariaPressed = String(!baseWidths);
    Object.assign(inputById("shares"), { checked: comparison?.isByShare, disabled: comparison?.needsShares });
    showLegend(byId("legend"), comparison && !inTable ? changeLegend(comparison.isByShare) : [...this.kindLegend, ...profile.waits]);
  }

  /** @param {Scene} scene */
  showMatched(scene) {
    const { search, state, position } = scene, box = inputById("search"), isInvalid = state.search.trim() !== "" && !search;
    let message = isInvalid ? "Invalid regular expression" : "";
    if (search) {
      const { zoomed, all } = scene.content;
      message = describeMatch(this.profile, scene.derive(sumMatched, search, scene.scope, zoomed), zoomed, all);
    }
    if (box.value !== state.search) box.value = state.search;
    box.ariaInvalid = String(byId("matched").classList.toggle("invalid", isInvalid));
    byId("matched").textContent = message;
    byId("match-position").textContent = position ? `${formatCount(position)} of ${formatCount(scene.matches?.count ?? 0)}` : "";
    byId("match-steps").hidden = !search || state.view === "methods";
    byId("found").hidden = !message;
  }
}
