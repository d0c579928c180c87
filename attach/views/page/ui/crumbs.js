/* The breadcrumb: the way to what is shown, each step of which leads back. */
/* global pathTo, shortName, byId, textElement, nameElement, actionButton */
/* exported showCrumbs */

/** Of a long path, the steps at its two ends. */
const FIRST_CRUMBS = 2, LAST_CRUMBS = 3;

/**
 * @param {Scene} scene
 * @param {(change: Partial<State>) => void} onChange
 */
function showCrumbs({ profile: { names }, zoomed, root, content }, onChange) {
  /** @type {(text: string, title: string, change: Partial<State>, className?: string) => HTMLElement} */
  const crumb = (text, title, change, className) => {
    const item = textElement("li", "", className);
    item.appendChild(actionButton("", () => onChange(change))).append(nameElement(text, title));
    return item;
  };
  /**
   * The steps beyond the zoom lead to a thin match, for which the graph is magnified.
   * @type {(zoom: Frame, widest: Frame, changeTo: (start: number[]) => Partial<State>, className: string) => HTMLElement[]}
   */
  const crumbsOf = (zoom, widest, changeTo, className) => pathTo(widest).flatMap((name, at, path) => {
    const isShown = at < FIRST_CRUMBS || at >= path.length - LAST_CRUMBS, isMagnified = at >= zoom.depth;
    if (!isShown && at !== path.length - LAST_CRUMBS - 1) return [];
    return crumb(isShown ? shortName(names[name]) : "…", names[name] + (isMagnified ? ", magnified for the match" : ""),
      changeTo(path.slice(0, at + 1)), className + (isMagnified ? " magnified" : ""));
  });

  const unreversed = { root: 0, reversedZoom: [] }, list = byId("crumbs"), { downward, widest } = content;
  list.replaceChildren(
    crumb("all", "Reset the zoom", { zoom: [], ...unreversed }),
    ...crumbsOf(zoomed, downward ? zoomed : widest, path => ({ zoom: path, ...unreversed }), ""),
    ...root ? [crumb(`callers of ${shortName(names[root])}`, names[root], { reversedZoom: [] })] : [],
    ...downward ? crumbsOf(content.zoomed, widest, path => ({ root, reversedZoom: path }), "reversed").slice(root ? 1 : 0) : []);
}
