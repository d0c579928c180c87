/* All that the reader has chosen, and its form in the page's address. */
/* global formatSeconds */
/* exported VIEWS, SWITCHES, TABLES, rangeOf, Address */

/** @typedef {"flame" | "reversed" | "methods"} View */
/** @typedef {[number, number]} TimeRange milliseconds after the start: from <= time < to */

/**
 * A member is replaced, never changed.
 * @typedef {object} State
 * @property {View} view
 * @property {TimeRange | null} range
 * @property {TimeRange | null} span what the strip shows, if not all; the range lies within it
 * @property {Uint8Array} hidden by thread
 * @property {boolean} idle with the idle threads that are not hidden
 * @property {boolean} java only Java frames
 * @property {boolean} launcher with the frames that start a thread
 * @property {boolean} pooled with one frame for the threads of a pool
 * @property {boolean} merged without the threads' own frames
 * @property {number} kept the thread or pool in the zoom that keeps its frame though threads are merged, or 0
 * @property {boolean} before widths from the base
 * @property {boolean} shares a comparison by shares, and not by amounts
 * @property {number[]} zoom the flame graph's, which holds for all views
 * @property {number} root the method that the reversed view starts from, or 0
 * @property {number[]} reversedZoom
 * @property {number} method the one that is open in the table, or 0
 * @property {string} search
 * @property {number} match the match that the graph is at, from 1 for the heaviest, or 0
 * @property {string[]} sorts for each of TABLES, the key of a column, after a "-" if the order descends; or empty
 */

/** @type {View[]} */
const VIEWS = ["flame", "reversed", "methods"];
const SWITCHES = /** @type {const} */ (["java", "launcher", "pooled", "merged"]);
const TABLES = ["methods", "lines", "callers", "callees", "holders"];

/**
 * Null for all that the page holds, and for none of it.
 * @param {Profile} profile
 * @param {string} from seconds; empty for the start
 * @param {string} to likewise
 * @returns {TimeRange | null}
 */
function rangeOf({ extent: [start, end] }, from, to) {
  const first = Math.max(start, Math.round(1000 * Number(from))), last = to ? Math.min(end, Math.round(1000 * Number(to))) : end;
  return first < last && last - first < end - start ? [first, last] : null;
}

/**
 * Stands for a name in the address. It is short, and unlike an index still means that name once the page is written anew.
 * @param {string} name
 */
function tokenOf(name) {
  let low = 0x811c9dc5, high = 1;
  for (let at = 0; at < name.length; at++) {
    low = Math.imul(low ^ name.charCodeAt(at), 0x01000193);
    high = Math.imul(high ^ low, 0x5bd1e995) ^ (high >>> 15);
  }
  return ((high >>> 23) * 2 ** 32 + (low >>> 0)).toString(36);
}

/** The tokens of some names. */
class Tokens {
  /** @param {string[]} names */
  constructor(names) {
    this.names = names;
    /** @type {Map<string, number>} those that have been written, until an address from elsewhere needs them all */
    this.indices = new Map();
    this.knowsAll = false;
  }

  /** @param {number[]} indices */
  write(indices) {
    const tokens = indices.map(index => tokenOf(this.names[index]));
    tokens.forEach((token, at) => this.indices.set(token, indices[at]));
    return tokens.join(".");
  }

  /**
   * The indices of those that are known.
   * @param {string | null} text
   */
  read(text) {
    const tokens = text ? text.split(".") : [];
    if (!this.knowsAll && !tokens.every(token => this.indices.has(token))) {
      this.write([...this.names.keys()]);
      this.knowsAll = true;
    }
    return tokens.flatMap(token => this.indices.get(token) ?? []);
  }
}

class Address {
  /**
   * @param {Profile} profile
   * @param {boolean} namesEvent whether the page has several
   */
  constructor(profile, namesEvent) {
    this.profile = profile;
    this.namesEvent = namesEvent;
    this.names = new Tokens(profile.names);
    this.threads = new Tokens(profile.threads.map(({ jvm, name }) => `${jvm};${name}`));
  }

  /**
   * What makes no sense is left out.
   * @param {string} hash
   * @returns {State}
   */
  read(hash) {
    const { profile, names, threads } = this, fields = new URLSearchParams(hash.slice(1));
    const text = (/** @type {string} */ key) => fields.get(key) ?? "", only = threads.read(text("only"));
    const hidden = new Uint8Array(profile.threads.length).fill(Number(only.length > 0 || fields.get("only") === ""));
    for (const thread of only) hidden[thread] = 0;
    for (const thread of threads.read(text("hide"))) hidden[thread] = 1;
    const span = rangeOf(profile, text("strip-from"), text("strip-to")), range = rangeOf(profile, text("from"), text("to")) ?? span;
    const zoom = names.read(text("zoom")), [kept] = names.read(text("kept")), search = text("search");
    return {
      view: VIEWS.find(view => view === text("view")) ?? "flame",
      range,
      span: span && range && span[0] <= range[0] && range[1] <= span[1] ? span : null,
      hidden,
      idle: fields.has("idle"),
      java: fields.has("java"),
      launcher: fields.has("launcher"),
      pooled: fields.has("pooled") ? text("pooled") !== "0" : profile.startsPooled,
      merged: fields.has("merged"),
      kept: fields.has("merged") && zoom.includes(kept) ? kept : 0,
      before: profile.differential && fields.has("before"),
      shares: profile.differential && fields.has("shares"),
      zoom,
      root: names.read(text("root"))[0] ?? 0,
      reversedZoom: names.read(text("reversed-zoom")),
      method: names.read(text("method"))[0] ?? 0,
      search,
      match: search && /^\d{1,9}$/.test(text("match")) ? Number(text("match")) : 0,
      sorts: TABLES.map(table => text(`sort-${table}`)),
    };
  }

  /**
   * @param {State} state
   * @returns {string} without the #
   */
  write(state, event = this.profile.event) {
    const { names, threads } = this, fields = new URLSearchParams();
    /** @type {(prefix: string, range: TimeRange | null) => void} */
    const setRange = (prefix, range) => range?.forEach((time, end) => fields.set(prefix + (end ? "to" : "from"), formatSeconds(time)));

    if (this.namesEvent) fields.set("event", event);
    if (state.view !== "flame") fields.set("view", state.view);
    setRange("", state.range);
    setRange("strip-", state.span);
    const all = [...state.hidden.keys()], hidden = all.filter(thread => state.hidden[thread]);
    if (2 * hidden.length > all.length) fields.set("only", threads.write(all.filter(thread => !state.hidden[thread])));
    else if (hidden.length) fields.set("hide", threads.write(hidden));
    for (const key of /** @type {const} */ (["idle", "java", "launcher", "merged", "before", "shares"])) if (state[key]) fields.set(key, "1");
    if (state.pooled !== this.profile.startsPooled) fields.set("pooled", state.pooled ? "1" : "0");
    if (state.kept) fields.set("kept", names.write([state.kept]));
    if (state.zoom.length) fields.set("zoom", names.write(state.zoom));
    if (state.root) fields.set("root", names.write([state.root]));
    if (state.reversedZoom.length) fields.set("reversed-zoom", names.write(state.reversedZoom));
    if (state.method) fields.set("method", names.write([state.method]));
    if (state.search) fields.set("search", state.search);
    if (state.match) fields.set("match", String(state.match));
    state.sorts.forEach((sort, table) => sort && fields.set(`sort-${TABLES[table]}`, sort));
    return fields.toString();
  }
}
