/* The list in which JVMs, pools and threads are chosen. */
/* global idleThreads, formatAmount, formatFigure, formatCount, byId, inputById, textElement, actionButton */
/* exported ThreadChooser */

/** @typedef {{label: string, threads: number[], members: Choice[], isOpen: boolean}} Choice A thread has no members. */

/** Of one list. The filter reaches the rest. */
const MOST_CHOICES = 300;

/**
 * @param {Choice[]} choices
 * @param {(choice: Choice) => string} labelOf
 * @param {boolean} isOpen
 * @returns {Choice[]}
 */
function gather(choices, labelOf, isOpen) {
  /** @type {Map<string, Choice[]>} */
  const groups = new Map();
  for (const choice of choices) {
    const label = labelOf(choice);
    if (!groups.get(label)?.push(choice)) groups.set(label, [choice]);
  }
  return Array.from(groups, ([label, members]) => ({ label, members, isOpen, threads: members.flatMap(member => member.threads) }));
}

class ThreadChooser {
  /**
   * @param {Profile} profile
   * @param {() => Float64Array} totals gives the weight of each thread in the chosen range
   * @param {(change: Partial<State>) => void} onChange
   */
  constructor(profile, totals, onChange) {
    const { threads } = profile, isSampled = new Uint8Array(threads.length);
    for (const node of profile.leafNodes) isSampled[profile.thread[node]] = 1;
    this.profile = profile;
    this.totals = totals;
    this.onChange = onChange;
    this.panel = /** @type {HTMLDetailsElement} */ (byId("threads"));
    this.all = [...threads.keys()].filter(thread => isSampled[thread]);
    this.idle = idleThreads(profile);
    /** @type {Uint8Array} */
    this.hidden = new Uint8Array(threads.length);
    /** @type {((totals: Float64Array) => void)[]} one for each row */
    this.updates = [];

    this.panel.addEventListener("toggle", () => this.list());
    byId("thread-filter").addEventListener("input", () => this.list());
    byId("threads-all").addEventListener("click", () => this.set(this.filtered(), false));
    byId("threads-none").addEventListener("click", () => this.set(this.filtered(), true));
    byId("hide-idle").hidden = !this.idle.length;
    byId("hide-idle").addEventListener("click", () => this.set(this.idle, !this.hidesIdle));
  }

  get hidesIdle() {
    return this.idle.every(thread => this.hidden[thread]);
  }

  /**
   * @param {number[]} threads
   * @param {boolean} hides
   */
  set(threads, hides, hidden = this.hidden.slice()) {
    for (const thread of threads) hidden[thread] = Number(hides);
    this.onChange({ hidden });
  }

  filtered() {
    const text = inputById("thread-filter").value.toLowerCase(), { threads } = this.profile;
    return this.all.filter(thread => `${threads[thread].jvm} ${threads[thread].name}`.toLowerCase().includes(text));
  }

  /** @param {State} state */
  show({ hidden }) {
    this.hidden = hidden;
    const count = this.all.length, chosen = this.all.filter(thread => !hidden[thread]).length;
    byId("threads-label").textContent = (chosen < count ? `${formatCount(chosen)} of ` : "") + formatAmount(count, "thread");
    byId("hide-idle").textContent = `${this.hidesIdle ? "Show" : "Hide"} ${formatCount(this.idle.length)} idle`;
    if (!this.panel.open) return;
    const totals = this.totals();
    for (const update of this.updates) update(totals);
  }

  list() {
    if (!this.panel.open) return;
    const { threads } = this.profile;
    const singles = this.filtered().map(thread => ({ label: threads[thread].name, threads: [thread], members: [], isOpen: false }));
    const jvms = gather(singles, choice => threads[choice.threads[0]].jvm, true);
    for (const jvm of jvms)
      jvm.members = gather(jvm.members, choice => threads[choice.threads[0]].pool, false).map(pool => pool.members.length > 1 ? pool : pool.members[0]);
    this.updates = [];
    byId("thread-list").replaceChildren(...this.itemsOf(jvms.flatMap(jvm => jvm.label ? jvm : jvm.members), this.totals()));
  }

  /**
   * The busiest come first.
   * @param {Choice[]} choices
   * @param {Float64Array} totals
   * @returns {HTMLElement[]}
   */
  itemsOf(choices, totals) {
    const items = choices.map(choice => ({ choice, total: choice.threads.reduce((sum, thread) => sum + totals[thread], 0) }))
      .sort((a, b) => b.total - a.total).slice(0, MOST_CHOICES).map(({ choice }) => this.itemOf(choice, totals));
    if (choices.length > MOST_CHOICES) items.push(textElement("li", `The first ${MOST_CHOICES} of ${formatCount(choices.length)}.`));
    return items;
  }

  /**
   * @param {Choice} choice
   * @param {Float64Array} firstTotals
   * @returns {HTMLElement}
   */
  itemOf({ label, threads, members, isOpen }, firstTotals) {
    const item = document.createElement("li"), row = item.appendChild(textElement("div", "", "choice"));
    const box = Object.assign(document.createElement("input"), { type: "checkbox" }), amount = textElement("span", "", "amount");
    const name = textElement("label", members.length ? `${label} ×${formatCount(threads.length)}` : label);
    const list = item.appendChild(document.createElement("ul"));
    /** @type {(opens: boolean, totals: Float64Array) => void} */
    const open = (opens, totals) => {
      if (opens && !list.firstChild) list.append(...this.itemsOf(members, totals));
      list.hidden = !opens;
      opener.ariaExpanded = String(opens);
    };
    const opener = actionButton("", () => open(list.hidden, this.totals()));
    Object.assign(opener, { className: "opener", ariaLabel: `Threads of ${label}`, disabled: !members.length });
    open(isOpen, firstTotals);
    name.title = label;
    name.prepend(box);
    box.addEventListener("change", () => this.set(threads, !box.checked));
    row.append(opener, name, amount, actionButton("only", () => this.set(threads, false, this.hidden.map(() => 1))));

    /** @param {Float64Array} totals */
    const update = totals => {
      const hidden = threads.filter(thread => this.hidden[thread]).length;
      box.checked = !hidden;
      box.indeterminate = hidden > 0 && hidden < threads.length;
      amount.textContent = formatFigure(threads.reduce((sum, thread) => sum + totals[thread], 0), this.profile.unit);
    };
    update(firstTotals);
    this.updates.push(update);
    return item;
  }
}
