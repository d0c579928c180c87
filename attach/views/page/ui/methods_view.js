/* The table of methods, and for the one that is open its lines, callers and callees. */
/* global Table, columnsOf, sumMethods, sumCallers, sumCallees, sumLines, byId */
/* exported MethodsView */

class MethodsView {
  /**
   * @param {Profile} profile
   * @param {(method: number) => void} onChoose
   */
  constructor(profile, onChoose) {
    const self = columnsOf(profile, "Self"), total = columnsOf(profile, "Total");
    this.profile = profile;
    this.methods = new Table(byId("method-table"), "Method", [...self, ...total], onChoose);
    this.lines = new Table(byId("lines"), "Lines", profile.differential ? total : [...total, self[0]], null);
    this.callers = new Table(byId("callers"), "Callers", total, onChoose);
    this.callees = new Table(byId("callees"), "Callees", total, onChoose);
    /** @type {Row[]} */
    this.rows = [];
    /** @type {{weights?: Weights, shown?: Uint8Array, matches?: Uint8Array | null, method?: number}} */
    this.showing = {};
  }

  /**
   * Leaves alone what has not changed, with its focus and its scroll position.
   * @param {Weights} weights
   * @param {Uint8Array} shown
   * @param {Uint8Array | null} matches by name
   * @param {number} method
   */
  show(weights, shown, matches, method) {
    const before = this.showing, isNew = weights !== before.weights || shown !== before.shown;
    this.showing = { weights, shown, matches, method };
    if (isNew) this.rows = sumMethods(weights, shown);
    if (isNew || matches !== before.matches) this.methods.show(this.rows.filter(row => !matches || matches[row.name]), weights);
    if (isNew || method !== before.method) this.open(weights, shown, method);
  }

  /** @type {(weights: Weights, shown: Uint8Array, method: number) => void} */
  open(weights, shown, method) {
    this.methods.mark(method);
    byId("method-name").textContent = method ? this.profile.names[method] : "Choose a method to see its lines, callers and callees.";
    byId("method-details").hidden = byId("show-callers").hidden = !method;
    if (!method) return;
    // The row that has the focus is about to go, if it is a caller or a callee.
    const focused = [this.callers, this.callees].find(({ body }) => body.contains(document.activeElement));
    const lines = sumLines(weights, shown, method);
    byId("lines-section").hidden = !lines.length;
    this.lines.show(lines, weights);
    this.callers.show(sumCallers(weights, shown, method), weights);
    this.callees.show(sumCallees(weights, shown, method), weights);
    if (focused && !focused.focus(0)) byId("show-callers").focus();
  }
}
