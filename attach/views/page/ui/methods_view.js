/* The table of methods, and for the one that is open its lines, callers and callees. With locks, also their holders. */
/* global Table, explainColumns, basisOf, columnsOf, amountColumnsOf, furtherColumnsOf, sumMethods, sumCallers, sumCallees, sumLines, sumHolders,
   innermostCalls, describeStates, listenForNameSelection, byId */
/* exported MethodsView */

/** @type {(rows: Row[], search: Search | null) => Row[]} */
const matchingRows = (rows, search) => rows.filter(row => !search || search.names[row.name]);

/**
 * Of the waits under a method, or with 0 of all.
 * @type {(weights: Weights, shown: Uint32Array, method: number) => Row[]}
 */
function holdersUnder(weights, shown, method) {
  const call = method && weights.profile.hasHolders ? innermostCalls(weights, shown, method).call : null;
  return sumHolders(weights, call ? weights.leaves.filter(leaf => call[leaf]) : weights.leaves);
}

class MethodsView {
  /** @param {StateOwner} owner */
  constructor(owner) {
    const { profile } = owner.scene, self = columnsOf(profile, profile.blamesCallers ? "Own" : "Self"), total = columnsOf(profile, "Total");
    this.methods = new Table(owner, "methods", byId("method-table"), "Method", [...self, ...total, ...furtherColumnsOf(profile)], true);
    this.lines = new Table(owner, "lines", byId("lines"), "Lines", profile.differential ? total : [...total, self[0]], false);
    this.callers = new Table(owner, "callers", byId("callers"), "Callers", total, true);
    this.callees = new Table(owner, "callees", byId("callees"), "Callees", total, true);
    this.holders = new Table(owner, "holders", byId("holders"), "Holders of the locks", amountColumnsOf(profile, "Waited"), false);
    listenForNameSelection();
  }

  /** @param {Scene} scene */
  show(scene) {
    const { profile, scope, shown, state: { method } } = scene, basis = scene.derive(basisOf, scene.weights, scope, scene.duration, scene.comparison);
    const unproved = scene.comparison?.unproved ?? null;
    const rows = scene.derive(sumMethods, scope, shown, unproved), row = method ? rows.find(({ name }) => name === method) : undefined;
    this.methods.show(scene.derive(matchingRows, rows, scene.search), basis);
    this.methods.mark(method);

    const heading = method ? profile.names[method] : "Choose a method to see its lines, callers and callees.";
    // Setting even the same text would end its selection.
    if (byId("method-name").textContent !== heading) byId("method-name").textContent = heading;
    byId("method-note").textContent = !method ? explainColumns(scene) : !row ? "It has no samples here." : describeStates(row.states ?? [], profile.unit);
    const holders = scene.derive(holdersUnder, scope, shown, method), lines = row ? scene.derive(sumLines, scope, shown, method, unproved) : [];
    byId("method-details").hidden = !row && !holders.length;
    byId("holders-section").hidden = !holders.length;
    byId("lines-section").hidden = !lines.length;
    byId("callers-section").hidden = byId("callees-section").hidden = byId("show-callers").hidden = !row;
    this.holders.show(holders, basis);
    if (!row) return;

    // The row that has the focus is about to go, if it is a caller or a callee of another method.
    const focused = [this.callers, this.callees].find(({ body }) => body.contains(document.activeElement));
    this.lines.show(lines, basis);
    this.callers.show(scene.derive(sumCallers, scope, shown, method, unproved), basis);
    this.callees.show(scene.derive(sumCallees, scope, shown, method, unproved), basis);
    if (focused && !focused.body.contains(document.activeElement) && !focused.focus(0)) byId("show-callers").focus();
  }
}
