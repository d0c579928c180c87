/* The pointer and the keys on the graph, with its tooltip and its status line. */
/* global describeFrame, byId, textElement, nameElement, showTooltip, hideTooltip */
/* exported GraphInput */

/** A pointer that has moved this far between press and release was dragged. */
const DRAG_DISTANCE = 8;

class GraphInput {
  /**
   * @param {Graph} graph
   * @param {StateOwner} owner
   */
  constructor(graph, owner) {
    const { scroller } = graph;
    this.graph = graph;
    this.owner = owner;
    /** @type {{frame: Frame | undefined, x: number}} */
    let pressed = { frame: undefined, x: 0 };
    scroller.addEventListener("mousemove", event => this.hover(this.frameUnder(event), event));
    scroller.addEventListener("mouseleave", hideTooltip);
    scroller.addEventListener("mousedown", event => { pressed = { frame: this.frameUnder(event), x: event.clientX }; });
    scroller.addEventListener("click", event => {
      // A canvas has no text to select, so the gestures for that select the name in the status line.
      const isDrag = Math.abs(event.clientX - pressed.x) > DRAG_DISTANCE;
      if (event.detail > 1 || isDrag) {
        if (isDrag) this.select(pressed.frame);
        getSelection()?.selectAllChildren(byId("status-name"));
      } else if (pressed.frame) {
        getSelection()?.removeAllRanges();
        this.zoom(pressed.frame);
      }
    });
    scroller.addEventListener("scroll", () => {
      hideTooltip();
      graph.draw();
    });
    scroller.addEventListener("keyup", event => {
      if (event.key === "Tab") this.select(graph.selected ?? graph.widest);
    });
    byId("status-name").addEventListener("dblclick", () => getSelection()?.selectAllChildren(byId("status-name")));
  }

  /** @param {MouseEvent} event */
  frameUnder({ clientX, clientY }) {
    const { left, top } = this.graph.scroller.getBoundingClientRect();
    return this.graph.frameAt(clientX - left, clientY - top);
  }

  /** @param {Frame} frame */
  zoom(frame) {
    this.owner.change(this.owner.scene.zoomingTo(frame));
    this.select(frame);
  }

  /** @param {Frame | null | undefined} frame */
  select(frame) {
    if (frame && frame !== this.graph.selected) this.graph.select(frame);
    this.showStatus();
  }

  showStatus() {
    const { selected, content } = this.graph, { scene } = this.owner;
    const [name = "", ...figures] = selected && content === scene.content ? describeFrame(scene, selected) : [];
    byId("status-name").replaceChildren(nameElement(name));
    byId("status-figures").textContent = figures.join(" · ");
    hideTooltip();
  }

  /**
   * @param {Frame | undefined} frame
   * @param {MouseEvent} pointer
   */
  hover(frame, pointer) {
    this.graph.scroller.style.cursor = frame ? "pointer" : "";
    if (frame) showTooltip(describeFrame(this.owner.scene, frame).map(line => textElement("div", line)), pointer);
    else hideTooltip();
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} whether the key was ours
   */
  handleKey({ key, shiftKey }) {
    const { graph } = this, { zoomed, downward } = graph.content, frame = graph.selected ?? zoomed;
    const [outward, inward] = downward ? ["ArrowDown", "ArrowUp"] : ["ArrowUp", "ArrowDown"];
    switch (key) {
      case outward: this.select(graph.widestChild(frame) ?? frame); break;
      case inward: this.select(frame.parent ?? frame); break;
      case "ArrowLeft": this.select(graph.beside(frame, -1, shiftKey) ?? frame); break;
      case "ArrowRight": this.select(graph.beside(frame, 1, shiftKey) ?? frame); break;
      case "Enter": this.zoom(frame); break;
      case "Backspace": this.zoom(zoomed.parent ?? zoomed); break;
      default: return false;
    }
    return true;
  }
}
