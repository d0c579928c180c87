/* All that follows from a state: the samples that count, the graph, the matches and the strip's colours. */
/* global ROLE, sumRange, selectThreads, hiddenThreads, threadTotals, shownNodes, namesAlong, CalleeTree, CallerTree, pathTo, searchOf,
   matchesOf, ownerNames, comparisonOf, pickSamples, bunchedNames, nameBands, stateBands, focusBands */
/* exported Scene */

/**
 * @typedef {object} GraphContent
 * @property {FrameTree} tree
 * @property {Sums} all the selection without the zoom, of which shares are shares
 * @property {Frame} zoomed
 * @property {Frame | null} match the one that the reader has stepped to
 * @property {Frame} widest the frame that has the whole width: the zoomed one, or one near a thin match
 * @property {boolean} downward whether the root is at the top
 * @property {boolean} baseWidths
 */

/** A match that has less than this share of the width is magnified. */
const NARROWEST_MATCH = 1 / 50;

/**
 * Lists that come from the address are made anew with each state, and so are compared by their members.
 * @type {(a: unknown, b: unknown) => boolean}
 */
function isSame(a, b) {
  const isList = (/** @type {unknown} */ value) => Array.isArray(value) || value instanceof Uint8Array;
  return a === b || (isList(a) && isList(b) && a.length === b.length && a.every((member, at) => member === b[at]));
}

/** @type {(frame: Sums, baseWidths: boolean) => number} */
const widthOf = (frame, baseWidths) => baseWidths ? frame.baseTotal : frame.total;

/**
 * The frame at the end of as much of path as has a width.
 * @type {(tree: FrameTree, path: number[], baseWidths: boolean) => Frame}
 */
function findWithWidth(tree, path, baseWidths) {
  let frame = tree.find(path);
  while (frame.parent && !widthOf(frame, baseWidths)) frame = frame.parent;
  return frame;
}

/** @type {(weights: Weights, shown: Uint32Array) => CalleeTree} */
const calleeTreeOf = (weights, shown) => new CalleeTree(weights, shown);

/**
 * Starts from the leaves if the method has no samples here.
 * @type {(weights: Weights, shown: Uint32Array, method: number) => CallerTree}
 */
function callerTreeOf(weights, shown, method) {
  const tree = new CallerTree(weights, shown, method);
  return !method || tree.root.nodes.length ? tree : new CallerTree(weights, shown, 0);
}

/** @type {(weights: Weights, zoomed: Frame) => Weights} */
const scopeOf = (weights, zoomed) => zoomed.parent ? weights.within(zoomed.nodes) : weights;

/** @type {(tree: FrameTree, all: Sums, zoomed: Frame, matches: Matches | null, position: number, baseWidths: boolean) => GraphContent} */
function contentOf(tree, all, zoomed, matches, position, baseWidths) {
  const match = matches && position ? matches.frameAt(position) : null;
  let widest = match && match.depth > zoomed.depth ? match : zoomed;
  while (match && widest !== zoomed && widest.parent && widthOf(match, baseWidths) >= NARROWEST_MATCH * widthOf(widest.parent, baseWidths))
    widest = widest.parent;
  return { tree, all, zoomed, match, widest, downward: tree instanceof CallerTree, baseWidths };
}

class Scene {
  /**
   * @param {Profile} profile
   * @param {State} state
   * @param {Scene | null} before one of the same profile, whose results are used again where they still hold
   */
  constructor(profile, state, before) {
    this.profile = profile;
    this.state = state;
    /** @type {Map<Function, {inputs: unknown[], result: any}>} */
    this.results = before?.results ?? new Map();
  }

  /**
   * Calls make, unless its last call had the same inputs. It must be a function of the top level. Then it can read nothing of the
   * state but its inputs, and so no result can be stale.
   * @template {unknown[]} Inputs
   * @template Result
   * @param {(...inputs: Inputs) => Result} make
   * @param {Inputs} inputs
   * @returns {Result}
   */
  derive(make, ...inputs) {
    let known = this.results.get(make);
    if (!known?.inputs.every((input, at) => isSame(input, inputs[at]))) this.results.set(make, known = { inputs, result: make(...inputs) });
    return known.result;
  }

  get shown() {
    const { java, launcher, pooled, merged, kept } = this.state;
    return this.derive(shownNodes, this.profile, java, launcher, pooled, merged, kept);
  }

  /** By thread. */
  get hidden() {
    return this.derive(hiddenThreads, this.profile, this.state.hidden, this.state.idle);
  }

  get range() {
    return this.state.range ?? this.profile.extent;
  }

  /** Of the range, in milliseconds, without the gaps between segments. */
  get duration() {
    const { range } = this.state, { sides, gaps } = this.profile.description;
    if (!range) return sides[0].selected;
    return gaps.reduce((rest, [from, to]) => rest - Math.max(0, Math.min(to, range[1]) - Math.max(from, range[0])), range[1] - range[0]);
  }

  /** By leaf, of the chosen range. */
  get sums() {
    return this.derive(sumRange, this.profile, this.state.range);
  }

  get threadTotals() {
    return this.derive(threadTotals, this.profile, this.sums);
  }

  /** Of the chosen range and threads. */
  get weights() {
    return this.derive(selectThreads, this.profile, this.sums, this.hidden);
  }

  /** Null without a base. */
  get comparison() {
    const { profile, state } = this;
    return profile.differential ? this.derive(comparisonOf, this.weights, state.range && this.duration, state.shares, this.derive(ownerNames, profile)) : null;
  }

  /** Widths come from the base if the reader wants that, or if the main side has nothing. */
  get baseWidths() {
    return this.profile.differential && (this.weights.total === 0 || (this.state.before && this.weights.baseTotal > 0));
  }

  get callees() {
    return this.derive(calleeTreeOf, this.weights, this.shown);
  }

  /** In the flame graph. */
  get zoomed() {
    return findWithWidth(this.callees, this.state.zoom, this.baseWidths);
  }

  /** The weights within the flame graph's zoom, of which the other views are made. */
  get scope() {
    return this.derive(scopeOf, this.weights, this.zoomed);
  }

  /** Of the graph that shows, or else of the flame graph. */
  get tree() {
    return this.state.view === "reversed" ? this.derive(callerTreeOf, this.scope, this.shown, this.state.root) : this.callees;
  }

  /** The method that the reversed view starts from; 0 for none, and in another view. */
  get root() {
    const { tree } = this;
    return tree instanceof CallerTree ? tree.method : 0;
  }

  /** Of that tree. A path among the callers of a method means nothing without that method. */
  get zoomedInTree() {
    const { view, root, reversedZoom } = this.state;
    return view === "reversed" ? findWithWidth(this.tree, root === this.root ? reversedZoom : [], this.baseWidths) : this.zoomed;
  }

  get search() {
    return this.derive(searchOf, this.profile, this.shown, this.state.search.trim());
  }

  /** They are counted only once the reader steps through them. */
  get matches() {
    const { search } = this;
    return search && this.state.view !== "methods" ? this.derive(matchesOf, search, this.tree, this.zoomedInTree, this.baseWidths) : null;
  }

  /** Of the match that the graph is at, from 1; or 0. */
  get position() {
    return this.state.match && Math.min(this.state.match, this.matches?.count ?? 0);
  }

  get content() {
    const { position } = this;
    return this.derive(contentOf, this.tree, this.weights, this.zoomedInTree, position ? this.matches : null, position, this.baseWidths);
  }

  get bands() {
    const { profile, shown, search } = this, zoom = pathTo(this.zoomed);
    if (zoom.length || search) return this.derive(focusBands, profile, shown, zoom, search);
    if (profile.hasStates) return this.derive(stateBands, profile);
    return this.derive(nameBands, profile, this.derive(bunchedNames, profile, this.derive(pickSamples, profile, this.hidden), shown), shown);
  }

  /**
   * The change that zooms to a frame of the graph. The reversed view starts afresh from a new zoom of the flame graph.
   * @param {Frame} frame
   * @returns {Partial<State>}
   */
  zoomingTo(frame) {
    return this.state.view === "reversed" ? { root: this.root, reversedZoom: pathTo(frame) } : { zoom: pathTo(frame), root: 0, reversedZoom: [] };
  }

  /**
   * The change that flips a switch. The zoom stays on its frame, though other frames then lead to it.
   * @param {typeof SWITCHES[number]} name
   * @returns {Partial<State>}
   */
  toggling(name) {
    const { profile, state, zoomed } = this, { subtree } = this.weights, flipped = { ...state, [name]: !state[name] };
    const holdsAnyStacks = zoomed.name === profile.noJavaName || zoomed.name === profile.noFramesName;
    const node = (holdsAnyStacks && zoomed.parent ? zoomed.parent : zoomed).nodes.reduce((a, b) => subtree[b] > subtree[a] ? b : a);
    const kept = !flipped.merged ? 0 : profile.role[node] === ROLE.thread ? zoomed.name : state.kept;
    const { shown } = new Scene(profile, { ...flipped, kept }, this);
    return { [name]: flipped[name], kept, zoom: namesAlong(profile, shown, node) };
  }

  /**
   * The change that goes to the next match, or with -1 to the one before.
   * @param {number} direction
   * @returns {Partial<State>}
   */
  stepping(direction) {
    const count = this.matches?.count ?? 0, from = this.position || (direction > 0 ? 0 : 1);
    return { match: count && (from - 1 + direction + count) % count + 1 };
  }
}
