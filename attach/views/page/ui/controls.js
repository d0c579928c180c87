/* Connects the toolbar and the keys to the page. */
/* global VIEWS, SWITCHES, byId, inputById */
/* exported Controls */

class Controls {
  /**
   * @param {Page} page
   * @param {() => void} showNextEvent
   * @param {AbortSignal} signal that the page has given way to that of another event
   */
  constructor(page, showNextEvent, signal) {
    this.page = page;
    this.showNextEvent = showNextEvent;
    this.searchBox = inputById("search");
    this.listenToToolbar();
    document.addEventListener("keydown", event => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.handleKey(event)) event.preventDefault();
    }, { signal });
    document.addEventListener("pointerdown", event => {
      const { panel } = page.threadChooser;
      if (!panel.contains(/** @type {Node} */ (event.target))) panel.open = false;
    }, { signal });
    const draw = () => {
      page.graph.draw();
      page.strip?.draw();
    };
    const graphSize = new ResizeObserver(() => page.graph.draw()), stripSize = new ResizeObserver(() => page.strip?.draw());
    graphSize.observe(byId("graph"));
    stripSize.observe(byId("strip"));
    signal.addEventListener("abort", () => [graphSize, stripSize].forEach(observer => observer.disconnect()));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw, { signal });
  }

  listenToToolbar() {
    const { page, searchBox } = this;
    /** @type {(id: string, action: () => void) => void} */
    const onClick = (id, action) => byId(id).addEventListener("click", () => {
      action();
      this.focusView();
    });
    for (const view of VIEWS) onClick(`show-${view}`, () => this.setView(view));
    for (const name of SWITCHES) byId(name).addEventListener("change", () => page.toggle(name));
    onClick("widths-before", () => page.change({ before: true }));
    onClick("widths-after", () => page.change({ before: false }));
    onClick("show-callers", () => this.showCallers(page.state.method));
    onClick("match-previous", () => page.stepToMatch(-1));
    onClick("match-next", () => page.stepToMatch(1));
    onClick("crumbs", () => {});
    searchBox.addEventListener("input", () => page.change({ search: searchBox.value }, page.state.search !== "" && searchBox.value !== ""));
  }

  /** The name of the frame that is selected in the graph, or else of the method that was last open. */
  get currentMethod() {
    const { state, graph } = this.page;
    return (state.view !== "methods" && graph.selected?.name) || state.method;
  }

  /** @param {View} view */
  setView(view) {
    this.page.change(view === "methods" ? { view, method: this.currentMethod } : { view });
  }

  /** @param {number} root */
  showCallers(root) {
    this.page.change({ view: "reversed", root, reversedZoom: [] });
  }

  focusView() {
    const { state, graph, methodsView } = this.page;
    if (state.view !== "methods") graph.scroller.focus({ preventScroll: true });
    else if (!methodsView.methods.focus(0)) byId("show-methods").focus();
  }

  /** Undoes one thing, the most fleeting first. */
  escape() {
    const { page } = this, { search, view, root, reversedZoom } = page.state;
    if (page.threadChooser.panel.open) page.threadChooser.panel.open = false;
    else if (search || document.activeElement instanceof HTMLInputElement) page.change({ search: "" });
    else if (view === "reversed" && (root || reversedZoom.length)) page.change({ root: 0, reversedZoom: [] });
    else page.change({ zoom: [] });
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} whether the key was ours
   */
  handleKey(event) {
    const { page, searchBox } = this, { key, target } = event, inTable = page.state.view === "methods";
    if (key === "Enter" && target === searchBox) {
      if (inTable) this.focusView();
      else page.stepToMatch(event.shiftKey ? -1 : 1);
      return true;
    }
    if (key !== "Escape" && target instanceof HTMLInputElement && target.type !== "checkbox") return false;
    if (key === "/") {
      searchBox.focus();
      searchBox.select();
      return true;
    }
    if (key === "e") {
      this.showNextEvent();
      return true;
    }
    const view = VIEWS.find(name => name[0] === key);
    if (view) this.setView(view);
    else if (key === "Escape") this.escape();
    else if (key === "c" && this.currentMethod) this.showCallers(this.currentMethod);
    else if (key === "j") page.toggle("java");
    else if (key === "n" || key === "N") page.stepToMatch(key === "n" ? 1 : -1);
    else if (key === "b" && page.profile.differential) page.change({ before: !page.state.before });
    else return !inTable && (target === page.graph.scroller || target === document.body) && page.graphInput.handleKey(event);
    this.focusView();
    return true;
  }
}
