/* The boxes of a graph. Nodes that show under one name in one place are one frame, whatever their lines and kinds. */
/* global KINDS, STATES, STATE_BITS, IS_BASE, colourOf, shownAt, innermostCalls */
/* exported CalleeTree, CallerTree, pathTo */

/** There may be millions, so each is made only when its parent is shown. */
class Frame {
  /**
   * @param {number} name
   * @param {Frame | null} parent
   * @param {number[]} nodes
   */
  constructor(name, parent, nodes) {
    this.name = name;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** At least as many as there are rows beyond this one. */
    this.height = 0;
    this.total = 0;
    this.baseTotal = 0;
    /** The weight to its left. */
    this.start = 0;
    this.baseStart = 0;
    this.nodes = nodes;
    /** @type {number[] | null} in a tree of callers, where the stack through each of the nodes ends */
    this.leaves = null;
    /** @type {Frame[] | null} read it through childrenOf */
    this.children = null;
    /** That of the way in which it mostly ran, and the main state of its threads. Both are known after findLook. */
    this.colour = "";
    this.state = 0;
  }
}

/**
 * The names that lead to a frame.
 * @param {Frame} frame
 */
function pathTo(frame) {
  const path = [];
  for (; frame.parent; frame = frame.parent) path.push(frame.name);
  return path.reverse();
}

class FrameTree {
  /**
   * @param {Weights} weights
   * @param {Uint32Array} shown
   */
  constructor(weights, shown) {
    this.profile = weights.profile;
    this.weights = weights;
    this.shown = shown;
    this.root = Object.assign(new Frame(0, null, [0]), { total: weights.total, baseTotal: weights.baseTotal });
    /** @type {(Frame | null)[]} by name: the children that are being made */
    this.open = this.profile.names.map(() => null);
    this.mix = { kinds: new Float64Array(KINDS.length), states: new Float64Array(STATES.length) };
  }

  /** @type {(parent: Frame, children: Frame[]) => void} */
  makeChildren() {}

  /** @param {Frame} frame */
  childrenOf(frame) {
    if (frame.children) return frame.children;
    /** @type {Frame[]} */
    const made = [];
    this.makeChildren(frame, made);
    // An array that has grown keeps room for 16 more, and most frames have one child. The collector would copy all that room.
    const children = frame.children = made.slice();
    let { start, baseStart } = frame;
    for (const child of children) {
      this.open[child.name] = null;
      child.start = start;
      child.baseStart = baseStart;
      start += child.total;
      baseStart += child.baseTotal;
    }
    return children;
  }

  /**
   * Adds a node to the child that has its name.
   * @param {Frame} parent
   * @param {Frame[]} children
   * @param {number} node
   * @param {number} weight
   * @param {number} height
   */
  deal(parent, children, node, weight, height) {
    const name = this.shown[node];
    let child = this.open[name];
    if (child) child.nodes.push(node);
    else children.push(child = this.open[name] = new Frame(name, parent, [node]));
    if (this.profile.group[node] & IS_BASE) child.baseTotal += weight;
    else child.total += weight;
    if (height > child.height) child.height = height;
    return child;
  }

  /**
   * The frame at the end of as much of path as has samples.
   * @param {number[]} path
   */
  find(path) {
    let frame = this.root;
    for (const name of path) {
      const child = this.childrenOf(frame).find(other => other.name === name);
      if (!child) break;
      frame = child;
    }
    return frame;
  }

  /**
   * The nodes at which the samples of a frame end.
   * @param {Frame} frame
   */
  leavesOf(frame) {
    if (frame.leaves) return frame.leaves;
    const { end } = this.profile, { subtree } = this.weights, leaves = [];
    for (const top of frame.nodes) {
      for (let node = top; node < end[top]; node = subtree[node] ? node + 1 : end[node]) if (subtree[node] && end[node] === node + 1) leaves.push(node);
    }
    return leaves;
  }

  /**
   * A frame's weight by the way it ran, and by the state of its thread. It holds until the next call.
   * @param {Frame} frame
   */
  mixOf(frame) {
    const { kinds, states } = this.mix, { kind, group } = this.profile, { nodes, leaves } = frame;
    for (let at = 0; at < kinds.length; at++) kinds[at] = 0;
    for (let at = 0; at < states.length; at++) states[at] = 0;
    for (let at = 0; frame.parent && at < nodes.length; at++) {
      const node = nodes[at], weight = this.weights.subtree[leaves ? leaves[at] : node];
      kinds[kind[node]] += weight;
      if (!(group[node] & IS_BASE)) states[group[node] & STATE_BITS] += weight;
    }
    return this.mix;
  }

  /** @param {Frame} frame */
  findLook(frame) {
    if (frame.colour) return frame;
    const { kinds, states } = this.mixOf(frame);
    frame.colour = colourOf(kinds);
    for (let state = 1; state < states.length; state++) if (states[state] > states[frame.state]) frame.state = state;
    return frame;
  }

  /**
   * How much of a frame's weight may show elsewhere on the other side of a comparison.
   * @param {Frame} frame
   * @param {Unproved} shares
   * @returns {Sums}
   */
  unprovedIn({ nodes }, shares) {
    const sums = { total: 0, baseTotal: 0 }, { group } = this.profile;
    for (const node of nodes) sums[group[node] & IS_BASE ? "baseTotal" : "total"] += shares.total[node] * this.weights.subtree[node];
    return sums;
  }
}

class CalleeTree extends FrameTree {
  /**
   * @param {Frame} parent
   * @param {Frame[]} children
   */
  makeChildren(parent, children) {
    const { end, height, names } = this.profile, { subtree } = this.weights, { shown } = this;
    for (const top of parent.nodes) {
      for (let node = top + 1; node < end[top]; node = subtree[node] && !shown[node] ? node + 1 : end[node])
        if (subtree[node] && shown[node]) this.deal(parent, children, node, subtree[node], height[node]);
    }
    if (children.length > 1) children.sort((a, b) => names[a.name] < names[b.name] ? -1 : 1);
  }
}

/** Whole, it would have a frame for nearly every frame of every stack. So a frame keeps the stacks that pass through it. */
class CallerTree extends FrameTree {
  /**
   * @param {Weights} weights
   * @param {Uint32Array} shown
   * @param {number} method the name that stacks start from; with 0 they start from their leaves
   */
  constructor(weights, shown, method) {
    super(weights, shown);
    const { profile, root } = this;
    this.method = method;
    root.leaves = root.nodes = weights.leaves;
    /** By node, the call of the method that its stack starts from. */
    const call = this.call = method ? innermostCalls(weights, shown, method).call : null;
    if (!call) return;
    root.leaves = root.leaves.filter(leaf => call[leaf]);
    root.nodes = root.leaves.map(leaf => call[leaf]);
    root.total = root.baseTotal = 0;
    for (const leaf of root.leaves) root[profile.group[leaf] & IS_BASE ? "baseTotal" : "total"] += weights.subtree[leaf];
  }

  /**
   * @param {Frame} parent
   * @param {Frame[]} children
   */
  makeChildren(parent, children) {
    const { profile, shown } = this, { subtree } = this.weights, { nodes } = parent, leaves = parent.leaves ?? [];
    for (let at = 0; at < nodes.length; at++) {
      const node = shownAt(profile, shown, parent.parent ? profile.parent[nodes[at]] : nodes[at]);
      if (!node) continue;
      const child = this.deal(parent, children, node, subtree[leaves[at]], profile.depth[node]);
      if (child.leaves) child.leaves.push(leaves[at]);
      else child.leaves = [leaves[at]];
    }
    if (children.length > 1) children.sort((a, b) => b.total - a.total || b.baseTotal - a.baseTotal || a.name - b.name);
  }

  /**
   * @param {Frame} frame
   * @param {Unproved} shares
   */
  unprovedIn({ parent, leaves }, shares) {
    const sums = { total: 0, baseTotal: 0 }, { call, profile: { group }, weights: { subtree } } = this;
    // What moves between the methods that ran leaves the sum of them all alone.
    if (!parent && !call) return sums;
    for (const leaf of leaves ?? []) sums[group[leaf] & IS_BASE ? "baseTotal" : "total"] += (call ? shares.total[call[leaf]] : shares.self[leaf]) * subtree[leaf];
    return sums;
  }
}
