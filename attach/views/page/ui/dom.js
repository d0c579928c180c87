/* Making elements. Text from a recording only ever becomes a text node or a title. */
/* exported byId, inputById, textElement, nameElement, actionButton, swatch, showLegend, clearCanvas, themeColour */

/** @param {string} id */
const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
const inputById = id => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @param {string} tag
 * @param {string} text
 */
function textElement(tag, text, className = "") {
  const element = document.createElement(tag);
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

/**
 * A name that loses its start if it is too long, as its package tells less than its method.
 * @param {string} name
 */
function nameElement(name, title = name) {
  const element = Object.assign(textElement("span", "", "name"), { title });
  element.appendChild(textElement("bdi", name)).dir = "ltr";
  return element;
}

/**
 * @param {string} text
 * @param {() => void} action
 */
function actionButton(text, action) {
  const button = textElement("button", text);
  button.addEventListener("click", action);
  return button;
}

/** @param {string} colour a custom property of page.css */
function swatch(colour) {
  const element = textElement("span", "", "swatch");
  element.style.background = `var(--${colour})`;
  return element;
}

/**
 * @param {HTMLElement} list
 * @param {{colour: string, label: string}[]} entries
 */
function showLegend(list, entries) {
  list.replaceChildren(...entries.map(({ colour, label }) => {
    const item = textElement("li", label);
    item.prepend(swatch(colour));
    return item;
  }));
}

/** @param {string} name a custom property of page.css */
const themeColour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} width in CSS pixels, as is all that the result draws
 * @param {number} height
 */
function clearCanvas(canvas, width, height) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  return context;
}
