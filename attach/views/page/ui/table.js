/* A sortable table of rows and their figures. */
/* global TABLES, formatCount, textElement, nameElement, swatch */
/* exported Table */

/** More rows would slow the page and go unread. Sorting and search reach the rest. */
const MOST_ROWS = 200;

/**
 * The rows that can be among the first. Sorting bare numbers is many times faster than sorting the rows.
 * @param {Row[]} rows
 * @param {(row: Row) => number} rankOf the least comes first
 */
function contenders(rows, rankOf) {
  if (rows.length <= MOST_ROWS) return rows;
  const ranks = new Float64Array(rows.length);
  rows.forEach((row, at) => { ranks[at] = rankOf(row); });
  const last = ranks.slice().sort()[MOST_ROWS - 1];
  return rows.filter((_, at) => !(ranks[at] > last));
}

class Table {
  /**
   * @param {StateOwner} owner
   * @param {string} id one of TABLES
   * @param {HTMLElement} table inside the element that scrolls it
   * @param {string} title of the column of names
   * @param {Column[]} columns
   * @param {boolean} opensMethods whether a click on a row does
   */
  constructor(owner, id, table, title, columns, opensMethods) {
    this.owner = owner;
    this.place = TABLES.indexOf(id);
    this.table = /** @type {HTMLTableElement} */ (table);
    this.columns = columns;
    this.opensMethods = opensMethods;
    /** @type {Row[]} the first, as sorted */
    this.rows = [];
    /** @type {unknown[]} what they were made from */
    this.showing = [];
    /** The first is that of the names. */
    this.keys = ["name", ...columns.map(column => column.key)];

    table.style.setProperty("--columns", String(columns.length));
    table.classList.toggle("compares", columns.some(column => column.isChange));
    table.classList.toggle("dense", columns.length > 4);
    table.classList.toggle("opens", opensMethods);
    const row = this.table.createTHead().insertRow();
    this.headers = this.keys.map((_, index) => {
      const header = row.appendChild(document.createElement("th"));
      header.append(textElement("button", index ? "" : title));
      header.addEventListener("click", () => this.sortBy(index));
      return header;
    });
    this.body = this.table.createTBody();
    this.body.addEventListener("keydown", event => this.handleKey(event));
  }

  /** At first, by the first change, or else by the first figure. */
  get order() {
    const sort = this.owner.scene.state.sorts[this.place], index = this.keys.indexOf(sort.replace(/^-/, ""));
    return index < 0 ? { index: 1 + Math.max(0, this.columns.findIndex(column => column.isChange)), descends: true } : { index, descends: sort[0] === "-" };
  }

  /** @param {number} index among the keys */
  sortBy(index) {
    const { order, owner } = this, descends = index === order.index ? !order.descends : index > 0;
    owner.change({ sorts: owner.scene.state.sorts.map((sort, place) => place === this.place ? (descends ? "-" : "") + this.keys[index] : sort) });
  }

  /**
   * Leaves a table alone that would not change, with its focus and its scroll position.
   * @param {Row[]} rows
   * @param {Basis} basis
   */
  show(rows, basis) {
    const { index, descends } = this.order, showing = [rows, basis, index, descends];
    if (showing.every((input, at) => input === this.showing[at])) return;
    this.showing = showing;
    const column = this.columns[index - 1], sign = descends ? -1 : 1;
    /** @type {(a: Row, b: Row) => number} */
    const byName = (a, b) => a.label < b.label ? -1 : 1;
    this.rows = (column ? contenders(rows, row => sign * column.value(row, basis)) : rows).map(row => ({ row, value: column?.value(row, basis) }))
      .sort((a, b) => column ? sign * (a.value - b.value) || b.row.total - a.row.total || byName(a.row, b.row) : sign * byName(a.row, b.row))
      .map(({ row }) => row);
    this.headers.forEach((header, at) => {
      header.ariaSort = at !== index ? null : descends ? "descending" : "ascending";
      if (!at) return;
      const { title, zoomedTitle = title, hint = "" } = this.columns[at - 1];
      Object.assign(header.children[0], { textContent: basis.isZoomed ? zoomedTitle : title, title: hint });
    });
    this.body.replaceChildren(...this.rows.slice(0, MOST_ROWS).map((row, at) => this.elementOf(row, at, basis)));
    const caption = this.table.createCaption();
    caption.hidden = rows.length > 0 && rows.length <= MOST_ROWS;
    caption.textContent = rows.length ? `The first ${MOST_ROWS} of ${formatCount(rows.length)}.` : "None.";
    this.table.parentElement?.scrollTo(0, 0);
  }

  /** @type {(row: Row, index: number, basis: Basis) => HTMLElement} */
  elementOf(row, index, basis) {
    // A name is plain text and no button, so that it can be selected and copied.
    const element = document.createElement("tr");
    // One stop for Tab in each table; the arrows move within it.
    element.tabIndex = index ? -1 : 0;
    element.insertCell().append(swatch(row.colour), nameElement(row.label));
    for (const { value, format, isChange } of this.columns) {
      const figure = value(row, basis), cell = element.insertCell();
      cell.append(format(figure, basis, row));
      if (isChange) cell.className = figure > 0 ? "gain" : figure < 0 ? "loss" : "noise";
    }
    element.addEventListener("click", () => this.choose(row));
    return element;
  }

  /** @param {Row} row */
  choose({ name }) {
    if (this.opensMethods) this.owner.change({ method: name });
  }

  /** @param {number} name */
  mark(name) {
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
    if (event.key === "Enter") this.choose(this.rows[index]);
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") this.focus(index + (event.key === "ArrowDown" ? 1 : -1));
    else return;
    event.preventDefault();
  }
}
