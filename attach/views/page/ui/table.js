/* A sortable table of rows and their figures. */
/* global changeOf, formatCount, formatFigure, formatShare, formatChange, textElement, swatch */
/* exported Table, columnsOf */

/** More rows would slow the page and go unread. Sorting and search reach the rest. */
const MOST_ROWS = 200;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row, whole: Sums) => number} value
 * @property {(value: number, whole: Sums) => string} format
 * @property {boolean} [isChange]
 */

/**
 * @param {Profile} profile
 * @param {"Self" | "Total"} title
 * @returns {Column[]}
 */
function columnsOf(profile, title) {
  const { unit, baseUnit } = profile;
  /** @type {(row: Row) => Sums} */
  const sums = row => title === "Self" ? { total: row.self, baseTotal: row.baseSelf } : row;
  /** @type {(row: Row) => number} */
  const value = row => title === "Self" ? row.self : row.total;
  if (!profile.differential) {
    return [
      { title, value, format: count => formatFigure(count, unit) },
      { title: `${title} %`, value, format: (count, whole) => formatShare(count, whole.total) },
    ];
  }
  return [
    {
      title: `${title} before`, value: row => sums(row).baseTotal,
      format: (count, whole) => `${formatFigure(count, baseUnit)} (${formatShare(count, whole.baseTotal)})`,
    },
    { title: `${title} after`, value, format: (count, whole) => `${formatFigure(count, unit)} (${formatShare(count, whole.total)})` },
    {
      title: `${title} change`, value: (row, whole) => changeOf(profile, sums(row), whole), isChange: true,
      format: change => change ? formatChange(change) : "noise",
    },
  ];
}

class Table {
  /**
   * @param {HTMLElement} table inside the element that scrolls it
   * @param {string} title of the column of names
   * @param {Column[]} columns
   * @param {((name: number) => void) | null} onChoose
   */
  constructor(table, title, columns, onChoose) {
    this.table = /** @type {HTMLTableElement} */ (table);
    this.columns = columns;
    this.onChoose = onChoose;
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Sums} */
    this.whole = { total: 0, baseTotal: 0 };
    this.chosen = 0;
    /** Counts the names as column 0. */
    this.sortColumn = 1 + Math.max(0, columns.findIndex(column => column.isChange));
    this.descending = true;

    table.style.setProperty("--columns", String(columns.length));
    table.classList.toggle("compares", columns.some(column => column.isChange));
    const row = this.table.createTHead().insertRow();
    this.headers = [title, ...columns.map(column => column.title)].map((text, index) => {
      const header = row.appendChild(document.createElement("th"));
      header.append(textElement("button", text));
      header.addEventListener("click", () => this.sortBy(index));
      return header;
    });
    this.body = this.table.createTBody();
    this.body.addEventListener("keydown", event => this.handleKey(event));
  }

  /** @param {number} column */
  sortBy(column) {
    this.descending = column === this.sortColumn ? !this.descending : column > 0;
    this.sortColumn = column;
    this.show(this.rows, this.whole);
  }

  /**
   * @param {Row[]} rows
   * @param {Sums} whole what shares are shares of
   */
  show(rows, whole) {
    const column = this.columns[this.sortColumn - 1], sign = this.descending ? -1 : 1;
    /** @type {(a: Row, b: Row) => number} */
    const byName = (a, b) => a.label < b.label ? -1 : 1;
    this.whole = whole;
    this.rows = rows.map(row => ({ row, value: column?.value(row, whole) }))
      .sort((a, b) => column ? sign * (a.value - b.value) || b.row.total - a.row.total || byName(a.row, b.row) : sign * byName(a.row, b.row))
      .map(({ row }) => row);
    this.headers.forEach((header, index) => {
      header.ariaSort = index !== this.sortColumn ? null : this.descending ? "descending" : "ascending";
    });
    this.body.replaceChildren(...this.rows.slice(0, MOST_ROWS).map((row, index) => this.elementOf(row, index)));
    const caption = this.table.createCaption();
    caption.hidden = rows.length > 0 && rows.length <= MOST_ROWS;
    caption.textContent = rows.length ? `The first ${MOST_ROWS} of ${formatCount(rows.length)}.` : "None.";
    this.mark(this.chosen);
    this.table.parentElement?.scrollTo(0, 0);
  }

  /**
   * @param {Row} row
   * @param {number} index
   */
  elementOf(row, index) {
    // A name is plain text and no button, so that it can be selected and copied.
    const element = document.createElement("tr"), name = textElement("span", "", "name");
    name.appendChild(textElement("bdi", row.label)).dir = "ltr";
    name.title = row.label;
    // One stop for Tab in each table; the arrows move within it.
    element.tabIndex = index ? -1 : 0;
    element.insertCell().append(swatch(row.colour), name);
    for (const { value, format, isChange } of this.columns) {
      const figure = value(row, this.whole);
      element.append(textElement("td", format(figure, this.whole), !isChange ? "" : figure > 0 ? "gain" : figure < 0 ? "loss" : "noise"));
    }
    name.addEventListener("dblclick", () => getSelection()?.selectAllChildren(name));
    element.addEventListener("click", event => {
      const selection = getSelection(), selectsName = selection && !selection.isCollapsed && element.contains(selection.anchorNode);
      if (event.detail <= 1 && !selectsName) this.onChoose?.(row.name);
    });
    return element;
  }

  /** @param {number} name */
  mark(name) {
    this.chosen = name;
    Array.from(this.body.rows).forEach((row, index) => { row.ariaCurrent = name && this.rows[index].name === name ? "true" : null; });
  }

  /**
   * @param {number} index
   * @returns {boolean} whether there is such a row
   */
  focus(index) {
    const rows = Array.from(this.body.rows);
    if (!rows[index]) return false;
    rows.forEach((row, other) => { row.tabIndex = other === index ? 0 : -1; });
    rows[index].focus();
    return true;
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    const index = /** @type {HTMLElement} */ (event.target).closest("tr")?.sectionRowIndex ?? 0;
    if (event.key === "Enter") this.onChoose?.(this.rows[index].name);
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") this.focus(index + (event.key === "ArrowDown" ? 1 : -1));
    else return;
    event.preventDefault();
  }
}
