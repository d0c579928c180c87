/* Selects a whole name in the tables, for copying, after a double click or a drag over it. */
/* global byId */
/* exported listenForNameSelection */

/** A pointer that has moved this far along a name was dragged. */
const NAME_DRAG = 5;

/** The first click of two opens a method, and so can move or replace the row under the pointer. The name is that of the first press. */
function listenForNameSelection() {
  const area = byId("methods"), heading = byId("method-name");
  /** @type {{name: Element | null, x: number, y: number}} */
  let pressed = { name: null, x: 0, y: 0 }, isSelecting = false;
  const select = () => {
    isSelecting = true;
    if (pressed.name) getSelection()?.selectAllChildren(pressed.name.isConnected ? pressed.name : heading);
  };
  area.addEventListener("mousedown", event => {
    const target = /** @type {Element} */ (event.target);
    isSelecting = false;
    if (event.detail <= 1) {
      pressed = { name: target.closest("td")?.querySelector(".name") ?? target.closest("#method-name"), x: event.clientX, y: event.clientY };
    } else if (pressed.name) {
      event.preventDefault();
      select();
    }
  });
  // A drag that goes further up or down than a line selects rows, as the browser does it.
  area.addEventListener("mouseup", ({ clientX, clientY, detail }) => {
    const isAlongName = Math.abs(clientX - pressed.x) > NAME_DRAG && Math.abs(clientY - pressed.y) < 16;
    if (pressed.name && (detail > 1 || isAlongName)) select();
  });
  area.addEventListener("click", event => {
    if (isSelecting && event.detail) event.stopPropagation();
  }, { capture: true });
}
