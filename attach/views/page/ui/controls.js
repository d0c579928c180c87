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
    this.owner = page.owner;
    this.showNextEvent = showNextEvent;
    this.searchBox = inputById("search");
    this.listenToToolbar();
    document.addEventListener("keydown", event => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.handleKey(event)) event.preventDefault();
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
    const { owner, searchBox } = this;
    /** @type {(id: string, action: () => void) => void} */
    const onClick = (id, action) => byId(id).addEventListener("click", () => {
      action();
      this.focusView();
    });
    for (const view of VIEWS) onClick(`show-${view}`, () => this.setView(view));
    for (const name of SWITCHES) byId(name).addEventListener("change", () => owner.change(owner.scene.toggling(name)));
    byId("shares").addEventListener("change", () => owner.change({ shares: !owner.scene.state.shares }));
    onClick("widths-before", () => owner.change({ before: true }));
    onClick("widths-after", () => owner.change({ before: false }));
    onClick("show-callers", () => this.showCallers(owner.scene.state.method));
    onClick("match-previous", () => this.stepToMatch(-1));
    onClick("match-next", () => this.stepToMatch(1));
    onClick("crumbs", () => {});
    searchBox.addEventListener("input", () => owner.change({ search: searchBox.value }, owner.scene.state.search !== "" && searchBox.value !== ""));
  }

  /**
   * Back undoes all steps at once.
   * @param {number} direction 1 or -1
   */
  stepToMatch(direction) {
    const { owner } = this;
    owner.change(owner.scene.stepping(direction), owner.scene.position > 0);
  }

  /** The name of the frame that is selected in the graph, or else of the method that was last open. */
  get currentMethod() {
    const { state } = this.owner.scene, { graph } = this.page;
    return (state.view !== "methods" && graph.selected?.name) || state.method;
  }

  /** @param {View} view */
  setView(view) {
    this.owner.change(view === "methods" ? { view, method: this.currentMethod } : { view });
  }

  /** @param {number} root */
  showCallers(root) {
    this.owner.change({ view: "reversed", root, reversedZoom: [] });
  }

  focusView() {
    const { state } = this.owner.scene, { graph, methodsView } = this.page;
    if (state.view !== "methods") graph.scroller.focus({ preventScroll: true });
    else if (!methodsView.methods.focus(0)) byId("show-methods").focus();
  }

  /** Undoes one thing, the most fleeting first. */
  escape() {
    const { page, owner } = this, { scene } = owner, focused = document.activeElement;
    if (page.threadChooser.panel.open) page.threadChooser.panel.open = false;
    else if (byId("range-controls").contains(focused) && focused instanceof HTMLInputElement) page.strip?.inputs.show(scene.range);
    else if (scene.state.search || focused === this.searchBox) owner.change({ search: "" });
    else if (scene.state.view === "reversed" && (scene.root || scene.zoomedInTree.parent)) owner.change({ root: 0, reversedZoom: [] });
    else owner.change({ zoom: [], root: 0, reversedZoom: [] });
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} whether the key was ours
   */
  handleKey(event) {
    const { page, owner, searchBox } = this, { scene } = owner, { key, target } = event, inTable = scene.state.view === "methods";
    if (key === "Enter" && target === searchBox) {
      if (inTable) this.focusView();
      else this.stepToMatch(event.shiftKey ? -1 : 1);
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
    else if (key === "j") owner.change(scene.toggling("java"));
    else if (key === "n" || key === "N") this.stepToMatch(key === "n" ? 1 : -1);
    else if (key === "b" && page.profile.differential) owner.change({ before: !scene.state.before });
    else return !inTable && (target === page.graph.scroller || target === document.body) && page.graphInput.handleKey(event);
    this.focusView();
    return true;
  }
}
