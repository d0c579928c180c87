/* Figures as text: a sortable table of methods, and the formats that the rest of the page shares with it. */
/* global colourOf */
/* exported MethodTable, methodColumns, neighbourColumns, formatCount, formatAmount, formatShare, formatChange, textElement, swatch */

/** More rows would slow the page and go unread. Sorting and search reach the rest. */
const MOST_ROWS = 300;

/** @typedef {{title: string, value: (method: Method) => number, format: (value: number) => string, signed?: boolean}} Column */

const countFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

/** @param {number} count */
const formatCount = count => countFormat.format(count);

/** Each step is a unit's name and how many of it make the next.
 * @type {Record<string, [string, number][]>} */
const SCALES = {
  millisecond: [["ms", 1000], ["s", 60], ["min", 60], ["h", Infinity]],
  byte: [["B", 1024], ["KiB", 1024], ["MiB", 1024], ["GiB", 1024], ["TiB", Infinity]],
};

/** @type {(count: number, unit: string) => string} */
function formatAmount(count, unit) {
  for (const [name, next] of SCALES[unit] ?? []) {
    if (count < next) return `${formatCount(count < 100 ? Number(count.toPrecision(3)) : Math.round(count))} ${name}`;
    count /= next;
  }
  return `${formatCount(count)} ${unit}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
const formatShare = (part, whole) => `${(100 * part / whole).toFixed(2)}%`;

/**
 * @param {number} change
 * @param {number} whole
 */
function formatChange(change, whole) {
  const share = formatShare(Math.abs(change), whole);
  return share === "0.00%" ? share : (change > 0 ? "+" : "−") + share;
}

/**
 * @param {string} tag
 * @param {string} text
 */
function textElement(tag, text) {
  const element = document.createElement(tag);
  element.textContent = text;
  return element;
}

/** @param {string} colour a custom property of page.css */
function swatch(colour) {
  const element = document.createElement("span");
  element.className = "swatch";
  element.style.background = `var(--${colour})`;
  return element;
}

/**
 * @param {Profile} profile
 * @param {"self" | "total"} field
 * @param {string[]} titles
 * @returns {Column[]}
 */
function columnsOf({ differential, whole, unit }, field, titles) {
  const baseField = field === "self" ? "baseSelf" : "baseTotal";
  const share = (/** @type {number} */ value) => formatShare(value, whole);
  if (!differential) {
    return [
      { title: titles[0], value: method => method[field], format: value => SCALES[unit] ? formatAmount(value, unit) : formatCount(value) },
      { title: titles[1], value: method => method[field], format: share },
    ];
  }
  return [
    { title: titles[0], value: method => method[baseField], format: share },
    { title: titles[1], value: method => method[field], format: share },
    { title: titles[2], value: method => method[field] - method[baseField], format: value => formatChange(value, whole), signed: true },
  ];
}

/** @param {Profile} profile */
function methodColumns(profile) {
  const titles = (/** @type {string} */ word) =>
    profile.differential ? [`${word} before`, `${word} after`, `${word} change`] : [word, `${word} %`];
  return [...columnsOf(profile, "self", titles("Self")), ...columnsOf(profile, "total", titles("Total"))];
}

/** @param {Profile} profile */
function neighbourColumns(profile) {
  const counts = { event: "Events", millisecond: "Time", byte: "Bytes" }[profile.unit] ?? "Samples";
  return columnsOf(profile, "total", profile.differential ? ["Before", "After", "Change"] : [counts, "Share"]);
}

class MethodTable {
  /**
   * @param {Profile} profile
   * @param {HTMLTableElement} table
   * @param {string} title of the column of names
   * @param {Column[]} columns
   * @param {(name: number) => void} onChoose
   */
  constructor(profile, table, title, columns, onChoose) {
    this.names = profile.names;
    this.table = table;
    this.columns = columns;
    this.onChoose = onChoose;
    /** @type {Method[]} */
    this.methods = [];
    this.chosen = -1;
    /** Counts the names as column 0. */
    this.sortColumn = 1 + Math.max(0, columns.findIndex(column => column.signed));
    this.descending = true;

    const row = table.createTHead().insertRow();
    this.headers = [title, ...columns.map(column => column.title)].map((text, index) => {
      const header = row.appendChild(document.createElement("th"));
      header.append(textElement("button", text));
      header.addEventListener("click", () => this.sortBy(index));
      return header;
    });
    this.body = table.createTBody();
    this.body.addEventListener("keydown", event => this.moveFocus(event));
    table.hidden = true;
  }

  /** @param {number} column */
  sortBy(column) {
    this.descending = column === this.sortColumn ? !this.descending : column > 0;
    this.sortColumn = column;
    this.show(this.methods);
  }

  /** @param {Method[]} methods */
  show(methods) {
    const { names } = this, column = this.columns[this.sortColumn - 1], sign = this.descending ? -1 : 1;
    /** @type {(a: Method, b: Method) => number} */
    const byName = (a, b) => names[a.name] < names[b.name] ? -1 : 1;
    this.methods = methods.sort((a, b) => column ? sign * (column.value(a) - column.value(b)) || byName(a, b) : sign * byName(a, b));
    this.headers.forEach((header, index) => {
      header.ariaSort = index !== this.sortColumn ? null : this.descending ? "descending" : "ascending";
    });
    this.body.replaceChildren(...methods.slice(0, MOST_ROWS).map((method, index) => this.rowOf(method, index)));
    const caption = this.table.createCaption();
    caption.hidden = methods.length > 0 && methods.length <= MOST_ROWS;
    caption.textContent = methods.length ? `The first ${MOST_ROWS} of ${formatCount(methods.length)}.` : "None.";
    this.table.hidden = false;
    this.mark(this.chosen);
  }

  /**
   * @param {Method} method
   * @param {number} index
   */
  rowOf(method, index) {
    const row = document.createElement("tr"), button = document.createElement("button");
    button.appendChild(textElement("bdi", this.names[method.name])).dir = "ltr";
    button.title = this.names[method.name];
    // One stop for Tab in each table; the arrows move within it.
    button.tabIndex = index ? -1 : 0;
    row.insertCell().append(swatch(colourOf(method.mix)), button);
    for (const { value, format, signed } of this.columns) {
      const text = format(value(method)), cell = row.appendChild(textElement("td", text));
      if (signed && !text.startsWith("0")) cell.className = value(method) > 0 ? "gain" : "loss";
    }
    row.addEventListener("click", () => {
      this.focus(index);
      this.onChoose(method.name);
    });
    return row;
  }

  /** @param {number} name */
  mark(name) {
    this.chosen = name;
    Array.from(this.body.rows).forEach((row, index) => { row.ariaCurrent = this.methods[index].name === name ? "true" : null; });
  }

  /**
   * @param {number} index
   * @returns {boolean} whether there is such a row
   */
  focus(index) {
    const buttons = this.body.querySelectorAll("button");
    if (!buttons[index]) return false;
    buttons.forEach((button, other) => { button.tabIndex = other === index ? 0 : -1; });
    buttons[index].focus();
    return true;
  }

  /** @param {KeyboardEvent} event */
  moveFocus(event) {
    const row = /** @type {HTMLElement} */ (event.target).closest("tr");
    if (!row || (event.key !== "ArrowDown" && event.key !== "ArrowUp")) return;
    event.preventDefault();
    this.focus(row.sectionRowIndex + (event.key === "ArrowDown" ? 1 : -1));
  }
}
