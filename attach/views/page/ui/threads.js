/* The list in which JVMs, pools and threads are chosen. */
/* global formatAmount, formatFigure, formatShare, formatCount, byId, inputById, textElement, actionButton */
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
  /** @param {StateOwner} owner */
  constructor(owner) {
    const { profile } = owner.scene;
    this.owner = owner;
    this.profile = profile;
    this.panel = /** @type {HTMLDetailsElement} */ (byId("threads"));
    this.all = profile.sampledThreads;
    this.idle = new Set(profile.idleThreads);
    /** @type {((whole: number) => void)[]} one for each row */
    this.updates = [];

    this.panel.addEventListener("toggle", () => this.list());
    byId("thread-filter").addEventListener("input", () => this.list());
    byId("threads-all").addEventListener("click", () => this.set(this.filtered(), false));
    byId("threads-none").addEventListener("click", () => this.set(this.filtered(), true));
    byId("hide-idle").hidden = !this.idle.size;
    byId("hide-idle").addEventListener("click", () => this.hidesIdle ? this.set(profile.idleThreads, false) : owner.change({ idle: false }));
  }

  get hidesIdle() {
    const { hidden } = this.owner.scene;
    return this.profile.idleThreads.every(thread => hidden[thread]);
  }

  /**
   * Showing one idle thread leaves the other idle ones hidden, each by its own name.
   * @param {number[]} threads
   * @param {boolean} hides
   */
  set(threads, hides) {
    const { scene } = this.owner, showsIdle = !hides && threads.some(thread => this.idle.has(thread));
    const hidden = (showsIdle ? scene.hidden : scene.state.hidden).slice();
    for (const thread of threads) hidden[thread] = Number(hides);
    this.owner.change({ hidden, idle: showsIdle || scene.state.idle });
  }

  /**
   * Idle threads stay as they are, unless there are no others among these.
   * @param {number[]} threads
   */
  chooseOnly(threads) {
    const { state } = this.owner.scene, hidden = state.hidden.map(() => 1);
    for (const thread of threads) hidden[thread] = 0;
    this.owner.change({ hidden, idle: state.idle || this.areIdle(threads) });
  }

  /** @param {number[]} threads */
  areIdle(threads) {
    return threads.every(thread => this.idle.has(thread));
  }

  /** @param {number[]} threads */
  totalOf(threads) {
    const totals = this.owner.scene.threadTotals;
    return threads.reduce((sum, thread) => sum + totals[thread], 0);
  }

  filtered() {
    const text = inputById("thread-filter").value.trim().toLowerCase(), { threads } = this.profile;
    return this.all.filter(thread => `${threads[thread].jvm} ${threads[thread].name}`.toLowerCase().includes(text));
  }

  /** @param {Scene} scene */
  show({ hidden }) {
    const count = this.all.length, chosen = this.all.filter(thread => !hidden[thread]).length;
    byId("threads-label").textContent = (chosen < count ? `${formatCount(chosen)} of ` : "") + formatAmount(count, "thread");
    byId("hide-idle").textContent = `${this.hidesIdle ? "Show" : "Hide"} ${formatCount(this.idle.size)} idle`;
    if (this.panel.open) this.update();
  }

  /** Shares are of all threads in the range, so that they stay while the reader chooses. */
  update() {
    const whole = this.totalOf(this.all);
    for (const update of this.updates) update(whole);
  }

  list() {
    if (!this.panel.open) return;
    const { threads } = this.profile;
    const singles = this.filtered().map(thread => ({ label: threads[thread].name, threads: [thread], members: [], isOpen: false }));
    const jvms = gather(singles, choice => threads[choice.threads[0]].jvm, true);
    for (const jvm of jvms)
      jvm.members = gather(jvm.members, choice => threads[choice.threads[0]].pool, false).map(pool => pool.members.length > 1 ? pool : pool.members[0]);
    this.updates = [];
    byId("thread-list").replaceChildren(...this.itemsOf(jvms.flatMap(jvm => jvm.label ? jvm : jvm.members)));
    this.update();
  }

  /**
   * The busiest come first, and idle ones last.
   * @param {Choice[]} choices
   * @returns {HTMLElement[]}
   */
  itemsOf(choices) {
    const items = choices.map(choice => ({ choice, isIdle: this.areIdle(choice.threads), total: this.totalOf(choice.threads) }))
      .sort((a, b) => Number(a.isIdle) - Number(b.isIdle) || b.total - a.total).slice(0, MOST_CHOICES).map(({ choice }) => this.itemOf(choice));
    if (choices.length > MOST_CHOICES) items.push(textElement("li", `The first ${MOST_CHOICES} of ${formatCount(choices.length)}.`));
    return items;
  }

  /**
   * @param {Choice} choice
   * @returns {HTMLElement}
   */
  itemOf({ label, threads, members, isOpen }) {
    const item = document.createElement("li"), row = item.appendChild(textElement("div", "", "choice"));
    const box = Object.assign(document.createElement("input"), { type: "checkbox" }), amount = textElement("span", "", "amount");
    const share = textElement("span", "", "share");
    const name = textElement("label", members.length ? `${label} ×${formatCount(threads.length)}` : label);
    const list = item.appendChild(document.createElement("ul"));
    /** @param {boolean} opens */
    const open = opens => {
      if (opens && !list.firstChild) list.append(...this.itemsOf(members));
      list.hidden = !opens;
      opener.ariaExpanded = String(opens);
    };
    const opener = actionButton("", () => {
      open(list.hidden);
      this.update();
    });
    Object.assign(opener, { className: "opener", ariaLabel: `Threads of ${label}`, disabled: !members.length });
    open(isOpen);
    name.title = label;
    name.prepend(box);
    name.classList.toggle("idle", this.areIdle(threads));
    box.addEventListener("change", () => this.set(threads, !box.checked));
    row.append(opener, name, amount, share, actionButton("only", () => this.chooseOnly(threads)));

    this.updates.push(whole => {
      const { hidden } = this.owner.scene, hiddenCount = threads.filter(thread => hidden[thread]).length, total = this.totalOf(threads);
      box.checked = !hiddenCount;
      box.indeterminate = hiddenCount > 0 && hiddenCount < threads.length;
      amount.textContent = formatFigure(total, this.profile.unit);
      share.textContent = formatShare(total, whole);
    });
    return item;
  }
}
