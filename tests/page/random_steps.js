// What a user might do next in the page, and all that the page then shows.

/** The same seed gives the same numbers. */
export function randomOf(seed) {
  let state = Math.imul(seed, 0x9e3779b1);
  const next = () => {
    state = state + 0x6d2b79f5 | 0;
    const mixed = Math.imul(state ^ state >>> 15, 0x2c1b3c6d), twice = Math.imul(mixed ^ mixed >>> 12, 0x297a2d39);
    return ((twice ^ twice >>> 15) >>> 0) / 2 ** 32;
  };
  const below = limit => Math.floor(next() * limit);
  return { next, below, pick: list => list[below(list.length)] };
}

/** Runs in the browser. It leaves out the selected frame and the list of threads, which like the focus are not part of a view. */
export async function viewOf(withStatus) {
  await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
  const shown = css => [...document.querySelectorAll(css)].filter(node => node.checkVisibility());
  const drawing = ({ boxes }) => boxes.map(({ x, y, width, height, colour, label }) => `${label} ${[x, y, width, height].map(Math.round)} ${colour}`);
  const view = {
    title: document.title,
    texts: shown("#summary, #about, #doubt, #bands li, .track-label, #threads-label, #hide-idle, #crumbs li, output, #nothing, h2, #method-note, th, caption, #legend")
      .map(node => node.textContent),
    controls: shown(":is(header, #time, #place, #methods, .toolbar) :is(button, input):not(#thread-panel *), #findings a, th")
      .map(node => [node.id || node.textContent, node.value, node.checked, node.disabled, node.ariaPressed, node.ariaInvalid, node.ariaSort, node.ariaCurrent].join()),
    rows: shown("tbody tr").map(row => [row.ariaCurrent, ...Array.from(row.cells, cell => cell.textContent)].join()),
    range: shown("#range").map(node => node.style.cssText),
    drawings: shown("canvas").map(drawing),
  };
  if (withStatus && location.hash.includes("match=")) view.status = document.getElementById("status").textContent;
  return { hash: location.hash, view };
}

/** Runs in the browser. The middle of one of the controls that a click can reach, with words for it. */
function controlAt([css, share]) {
  const controls = [...document.querySelectorAll(css)].flatMap(node => {
    const { x, y, width, height } = node.getBoundingClientRect(), place = [x + width / 2, y + height / 2];
    return !node.disabled && node.contains(document.elementFromPoint(...place)) ? { place, words: node.id || (node.closest(".choice") ?? node).textContent } : [];
  });
  return controls[Math.floor(share * controls.length)];
}

async function clickAmong(tab, random, say, css) {
  const control = await tab.page.evaluate(controlAt, [css, random.next()]);
  if (!control) return false;
  say(`click on ${control.words}`);
  await tab.page.mouse.click(...control.place);
  return true;
}

const blur = tab => tab.page.evaluate(() => document.activeElement.matches("#search, #from, #to") && document.activeElement.blur());

async function press(tab, say, key) {
  say(`key ${key}`);
  await blur(tab);
  await tab.press(key);
}

/** Each is [weight, action]. An action says what it does before it does it, and gives false if it is not possible in this view. */
const ACTIONS = [
  [5, (tab, random, say) => press(tab, say, random.pick([..."frrmmcjeb", "Escape", "Backspace", "Enter", "ArrowUp", "ArrowDown", "ArrowRight"]))],
  [3, async (tab, random, say) => Boolean(await tab.text("#match-steps")) && press(tab, say, random.pick([..."nnN"]))],
  [4, (tab, random, say) => clickAmong(tab, random, say, ".toolbar input[type=checkbox], .switch button, #hide-idle")],
  [2, (tab, random, say) => clickAmong(tab, random, say, "#crumbs button, #magnify, #all-time, #match-steps button, #show-callers")],
  [6, (tab, random, say) => clickAmong(tab, random, say, random.pick(["th", "tbody .name"]))],
  [5, async (tab, random, say) => {
    const boxes = await tab.text("#graph") === undefined ? [] : (await tab.boxes()).filter(({ width }) => width > 4);
    if (!boxes.length) return false;
    const { x, y, width, label } = random.pick(boxes), canvas = await tab.place("#canvas");
    say(`click on the frame ${label} at ${Math.round(x)}`);
    await tab.page.mouse.click(Math.round(canvas.x + x + width / 2), canvas.y + y + 8);
  }],
  [2, async (tab, random, say) => {
    const { x, y, width } = await tab.place("#activity"), from = random.below(width), to = random.below(3) ? random.below(width) : from;
    say(`drag on the strip from ${from} to ${to}`);
    await tab.drag(x + from, x + to, y + 10);
  }],
  [1, (tab, random, say) => {
    const box = random.pick(["#from", "#to"]), text = random.pick(["1", "2500ms", "-3", "14:32:13", ""]);
    say(`type "${text}" in ${box}`);
    return tab.fill(box, text);
  }],
  [2, (tab, random, say) => {
    const text = random.pick(["get", "Cart$Item|walk", " flush ", "^shop", "http", "write|mark", "(", ""]);
    say(`search for "${text}"`);
    return tab.fill("#search", text);
  }],
  [2, async (tab, random, say) => {
    await tab.openThreads();
    await clickAmong(tab, random, words => say(`${words}, in the list of threads`), random.pick([".choice input", ".choice > :last-child"]));
    await tab.press("Escape");
  }],
  [1, async (tab, _random, say) => {
    // An address of ours that is not empty has another of this page before it.
    if (!await tab.hash()) return false;
    say("Back");
    await tab.go(-1);
  }],
].flatMap(([weight, action]) => Array(weight).fill(action));

export async function takeStep(tab, random, say) {
  while (await random.pick(ACTIONS)(tab, random, say) === false);
}
