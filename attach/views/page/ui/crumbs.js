/* The breadcrumb: the way to what is shown, each step of which leads back. */
/* global shortName, byId, textElement, actionButton */
/* exported showCrumbs */

/** Of a long path, the steps at its two ends. */
const FIRST_CRUMBS = 2, LAST_CRUMBS = 3;

/**
 * @param {string[]} names
 * @param {{zoom: number[], root: number, reversedZoom: number[]} & {isReversed: boolean}} paths as far as they have samples
 * @param {(change: Partial<State>) => void} onChange
 */
function showCrumbs(names, { zoom, root, reversedZoom, isReversed }, onChange) {
  /** @type {(text: string, title: string, change: Partial<State>, className?: string) => HTMLElement} */
  const crumb = (text, title, change, className) => {
    const item = textElement("li", "", className);
    item.appendChild(actionButton(text, () => onChange(change))).title = title;
    return item;
  };
  /** @type {(path: number[], changeTo: (start: number[]) => Partial<State>, className: string) => HTMLElement[]} */
  const crumbsOf = (path, changeTo, className) => path.flatMap((name, at) => {
    const isShown = at < FIRST_CRUMBS || at >= path.length - LAST_CRUMBS;
    if (!isShown && at !== path.length - LAST_CRUMBS - 1) return [];
    return crumb(isShown ? shortName(names[name]) : "…", names[name], changeTo(path.slice(0, at + 1)), className);
  });

  const unreversed = { root: 0, reversedZoom: [] }, list = byId("crumbs");
  list.replaceChildren(
    crumb("all", "Reset the zoom", { zoom: [], ...unreversed }),
    ...crumbsOf(zoom, path => ({ zoom: path, ...unreversed }), ""),
    ...isReversed && root ? [crumb(`callers of ${shortName(names[root])}`, names[root], { reversedZoom: [] })] : [],
    ...isReversed ? crumbsOf(reversedZoom, path => ({ reversedZoom: path }), "reversed").slice(root ? 1 : 0) : []);
  list.scrollLeft = list.scrollWidth;
}
