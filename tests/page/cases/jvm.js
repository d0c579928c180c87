// Recordings of real JVMs.
import { deepEqual, equal, match, ok } from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { test } from "../harness.js";
import { flame, once, perfJava, recordJava } from "../inputs.js";

const spike = once(() => recordJava([], "Spike"));
const waits = once(() => recordJava(["-e", "wall"], "Waits", "3"));
const ttsp = once(() => recordJava(["-e", "cpu,wall"], "-Xmx128m", "-Xmn16m", "-XX:+UseParallelGC", "Ttsp", "4", "300"));

const samplesIn = (lines, text) => lines.filter(line => line.includes(text)).reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
const formatted = count => count.toLocaleString("en-US");

test("Spike: the strip shows the spike, and a drag over it selects what --from and --to do", async tab => {
  const path = await spike();
  await tab.open(flame(path));
  match(await tab.text("#about li"), /^\d+\.data · Spike \(pid \d+, JDK \S+\) · on \S+ · cpu-clock, in samples · \d+ Hz · 2\d{3}-.* · for [\d.]+ s$/);
  deepEqual((await tab.labels()).filter(label => /^(main|Spike|call_stub|JavaMain)/.test(label)).slice(0, 2), ["main", "Spike.main"]);

  const colour = await tab.page.evaluate(() => {
    const { style } = [...document.querySelectorAll("#bands li")].find(item => item.textContent === "Spike.spike").firstChild;
    return getComputedStyle(document.documentElement).getPropertyValue(style.background.slice(4, -1)).trim();
  });
  const columns = (await tab.boxes("#strip-canvas")).filter(box => box.colour === colour), { x, y, width } = await tab.place("#strip");
  const left = columns[0].x, right = columns.at(-1).x + columns.at(-1).width;
  ok(left > 0.3 * width && right < 0.75 * width && right - left > 0.15 * width, `${left} to ${right} of ${width}`);
  await tab.drag(x + left + 4, x + right - 4, y + 20);

  const [, from, to] = /^#from=([\d.]+)&to=([\d.]+)$/.exec(await tab.hash()), choice = ["-i", path, "--from", from, "--to", to];
  const lines = perfJava("flame", ...choice, "-o", "-").trim().split("\n"), total = samplesIn(lines, ""), spiked = samplesIn(lines, ";Spike.spike");
  ok(spiked >= 0.95 * total, `${spiked} of ${total}`);
  match(await tab.text("#summary"), new RegExp(`^${formatted(total)} of `));
  equal(await tab.search("Spike.spike"), `Matched ${(100 * spiked / total).toFixed(2)}% (${formatted(spiked)} of ${formatted(total)})`);
  match(perfJava("summary", ...choice), new RegExp(`: ${total} samples of[^]*% +${spiked}  Spike\\.spike\n`));

  await tab.click("#show-methods");
  await tab.click("#method-table .name", "Spike.spike");
  match((await tab.rows("#lines")).join(), new RegExp(`^Spike\\.java:14 ${formatted(spiked)} `));
});

test("Waits: waits have their colours, and idle threads are hidden, but not blocked ones", async tab => {
  // On a full machine, a thread can wait so long for a CPU at its start that it does not count as idle.
  await tab.open(flame(await waits(), "--from=-2.5"), { size: { width: 4000, height: 900 } });
  match(await tab.text("#about"), / · wall, in milliseconds · /);
  match(await tab.text("#summary"), /^[\d.]+ (s|min) of [\d.]+ (s|min), [\d.]+ s per second$/);
  const colours = await tab.colours();
  deepEqual(["Waits.inventory", "Waits.ledger", "Waits$Stock", "Waits.backend", "Waits.nap", "Waits.idle"].map(name => colours[name]),
    ["#f2789f", "#f2789f", "#e3c39d", "#b4cdec", "#b4cdec", undefined]);
  ok((await tab.texts("#bands li")).includes("Blocked on a lock"));
});

test("Ttsp: the first finding is that of why and leads to its view, and the strip names who held up a safepoint", async tab => {
  const path = await ttsp(), { findings: [first], pauses } = JSON.parse(perfJava("why", "--json", "-i", path));
  await tab.open(flame(path));
  ok(first.text.startsWith(await tab.text("#findings .what")), first.text);
  deepEqual((await tab.texts(".track-label")).slice(0, 3).map(label => label.split(" 0–")[0]), ["Pauses", "Heap used", "RSS"]);
  await tab.click("#findings a");
  await tab.shows("#findings [aria-current=true]");
  match(await tab.text("#matched"), /^Matched /);

  const slowest = pauses.reduce((a, b) => b.reach_ms > a.reach_ms ? b : a);
  await tab.open(flame(path), { hash: `#strip-from=${slowest.at}&strip-to=${slowest.at + slowest.reach_ms / 1000}` });
  const { x, y, width } = await tab.place("#track-pauses");
  await tab.page.mouse.move(x + width / 2, y + 5);
  match((await tab.texts("#tooltip div")).join("\n"), /^A pause of [^]* to reach the safepoint\n.*\nHeld up by "audit" in Ttsp\.checksum$/);
});

test("overloads are apart with --signatures, and a narrow frame loses its packages", async tab => {
  const path = fileURLToPath(new URL("../../recordings/v5/overloads.data", import.meta.url));
  const { methods } = JSON.parse(perfJava("summary", "--json", "--signatures", "-i", path));
  const overloads = methods.filter(({ name }) => name.includes(".visit("));
  await tab.open(flame(path, "--signatures"), { hash: "#view=methods" });
  equal(overloads.length, 3);
  for (const { name, total } of overloads) {
    await tab.search(name);
    deepEqual((await tab.rows("#method-table")).map(row => row.split(" ").at(-2)), [formatted(total)], name);
  }
  await tab.open(flame([`t;${"deep.".repeat(20)}Cart.add(${"deep.".repeat(20)}Item, java.util.List)_[j] 1`, "t;A.a 3"]));
  equal((await tab.labels()).at(-1), "Cart.add(Item, List)");
});

test("the head states the share in doubt", async tab => {
  await tab.open(flame(fileURLToPath(new URL("../../recordings/v5/kept", import.meta.url))));
  match(await tab.text("#doubt li"), /^inlining is in doubt for 100\.0%/);
});
