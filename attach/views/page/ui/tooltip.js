/* The box that follows the pointer. */
/* global byId */
/* exported showTooltip, hideTooltip */

const TOOLTIP_GAP = 14;

/**
 * @param {HTMLElement[]} lines
 * @param {MouseEvent} pointer
 */
function showTooltip(lines, { clientX, clientY }) {
  const tooltip = byId("tooltip");
  tooltip.hidden = false;
  tooltip.replaceChildren(...lines);
  // Measured at the left edge, where its last position cannot make it wrap.
  tooltip.style.left = "0";
  const { width, height } = tooltip.getBoundingClientRect();
  const fitsBelow = clientY + TOOLTIP_GAP + height < innerHeight;
  tooltip.style.left = `${Math.max(0, Math.min(clientX + TOOLTIP_GAP, innerWidth - width - TOOLTIP_GAP))}px`;
  tooltip.style.top = `${fitsBelow ? clientY + TOOLTIP_GAP : Math.max(0, clientY - TOOLTIP_GAP - height)}px`;
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}
