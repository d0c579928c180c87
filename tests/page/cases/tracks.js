// Pauses and gauges on the strip.
import { deepEqual, equal, match, ok } from "node:assert/strict";
import { statSync } from "node:fs";
import { test } from "../harness.js";
import { flame, once, recording } from "../inputs.js";
import { during, shopPage } from "./profiles.js";

const MIB = 1 << 20, PAUSE = "#7b3bb0", REACHING = "#e0301e", COARSE = "#c3a6de";
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));

/** Ten seconds. The readings leave out the time from 6 to 8 s. */
const paused = once(() => recording({
  length: 10_000,
  samples: during(0, 10, { stack: ["Shop.serve"] }),
  pauses: [
    { time: 1000, length: 500, reach: 200, operation: "G1CollectFull", cause: "<b>System.gc()", late: { thread: "<i>batch", stack: ["Report.sum", "java.util.Arrays.fill"] } },
    ...times(2000, at => ({ time: 4000 + at / 2, length: 0.125 })),
    { time: 8000, length: 300, count: 3, coarse: true, operation: "" },
  ],
  readings: [1, 2, 3, 4, 5, 6, 9, 10].map(second => ({ time: 1000 * second, heap: 10 * second * MIB, quota: 500, throttled: second === 3 ? 400 : 0 })),
}));
const pausedPage = once(() => flame(paused()));

/** The tooltip at this share of a track's width. */
async function pointAt(tab, track, share) {
  const { x, y, width, height } = await tab.place(`#track-${track}`);
  await tab.page.mouse.move(Math.round(x + share * width), Math.round(y + height / 2));
  return tab.texts("#tooltip div");
}

/** The share of a track's height that is painted, at each of these shares of its width. */
const paintedAt = (tab, track, ...shares) => tab.page.evaluate((id, places) => {
  const canvas = document.querySelector(`#track-${id} canvas`), { width, height } = canvas;
  return places.map(share => canvas.getContext("2d").getImageData(Math.floor(share * width), 0, 1, height).data.filter((alpha, at) => at % 4 === 3 && alpha).length / height);
}, track, shares);

test("tracks: a pause shows its two parts, many show their share, and a coarse one says so", async tab => {
  await tab.open(pausedPage());
  const boxes = await tab.boxes("#track-pauses canvas"), { width, height } = await tab.place("#track-pauses");
  const at = share => boxes.filter(box => box.x === Math.floor(share * width)).map(box => [box.colour, Math.round(20 * box.height / height) * 5]);
  deepEqual([0.05, 0.11, 0.13, 0.45, 0.81].map(at), [[], [[REACHING, 100]], [[PAUSE, 100]], [[PAUSE, 25]], [[COARSE, 100]]]);
  deepEqual((await tab.texts("#bands li")).slice(-3), ["Reaching a safepoint", "Pause", "Pauses, timed coarsely"]);
  deepEqual(await pointAt(tab, "pauses", 0.13), [
    "A pause of 500 ms", "At 1 s · 14:32:06.250", "200 ms of that to reach the safepoint", "G1CollectFull: <b>System.gc()", "Held up by \"<i>batch\" in Report.sum",
  ]);
  match((await pointAt(tab, "pauses", 0.45)).join("\n"), /^\d+ pauses, [\d.]+ ms in all\n4\.\d+ to 4\.\d+ s .*\nThe longest took 0\.13 ms, for G1CollectForAllocation$/);
  match((await pointAt(tab, "pauses", 0.81)).join("\n"), /^3 pauses, 300 ms in all\n8 to 8\.3 s .*\nCoarse: /);
  deepEqual(await pointAt(tab, "pauses", 0.3), []);
});

test("tracks: gauges have their scales, values and gaps, and follow the magnified strip", async tab => {
  await tab.open(pausedPage());
  deepEqual(await tab.texts(".track-label"), ["Pauses 0–100%", "Heap used 0–100 MiB", "Throttled 0–40%"]);
  deepEqual([(await pointAt(tab, "heap", 0.25))[1], (await pointAt(tab, "heap", 0.7))[1], (await pointAt(tab, "throttled", 0.25))[1]],
    ["Heap used: 30 MiB", "Heap used: no reading", "Throttled: 40%"]);
  const [half, gap, full] = await paintedAt(tab, "heap", 0.45, 0.7, 0.95);
  ok(Math.abs(half - 0.5) < 0.1 && gap === 0 && full === 1, `${half} ${gap} ${full}`);

  const { x, y, width } = await tab.place("#track-heap");
  await tab.drag(x + 0.31 * width, x + 0.49 * width, y + 5);
  await tab.click("#magnify");
  deepEqual((await tab.texts(".track-label")).slice(1), ["Heap used 0–50 MiB", "Throttled 0–10%"]);
  match(await tab.text(".track-label"), /^Pauses 0–[23]\d%$/);
  equal((await pointAt(tab, "heap", 0.25))[1], "Heap used: 40 MiB");
});

test("tracks: a recording without pauses and gauges has none", async tab => {
  await tab.open(shopPage());
  deepEqual(await tab.texts(".track"), []);
  equal((await tab.place("#strip")).width, (await tab.place("#graph")).width);
});

test("tracks: an hour of 20 JVMs stays small, keeps its peaks, and follows the chosen JVM", async tab => {
  const jvms = times(20, at => ({ pid: 100 + at, main: `App${at}`, jdk: "21" })), scatter = at => at * 7919 % 1009;
  const path = flame(recording({
    length: 3_600_000,
    jvms,
    samples: jvms.map(({ pid }) => ({ pid, time: 5, stack: ["App.run"] })),
    pauses: [
      ...jvms.flatMap(({ pid }) => times(1800, at => ({ pid, time: 2000 * at + scatter(at + pid), length: 1 + scatter(at) / 500 }))),
      { pid: 107, time: 1_801_200, length: 700, operation: "HeapDumper" },
    ],
    readings: jvms.flatMap(({ pid }) => times(1800, at => ({
      pid, time: 2000 * (at + 1), interval: 2000, heap: pid === 107 && at === 451 ? 900 * MIB : MIB + 99_991 * scatter(at + pid), rss: pid === 107 ? 1024 * MIB : undefined,
    }))),
  }));
  const added = statSync(path).size - statSync(shopPage()).size;
  ok(added < 450_000, `${added} bytes`);
  await tab.open(path);
  deepEqual((await tab.texts(".track-label")).slice(1), ["Heap used 0–900 MiB", "RSS 0–1 GiB"]);

  await tab.openThreads();
  const only = main => tab.page.evaluate(text => [...document.querySelectorAll(".choice")].find(row => row.textContent.startsWith(text)).lastChild.click(), `${main} (`);
  await only("App3");
  deepEqual((await tab.texts(".track-label")).map(label => label.replace(/9\d\.?\d? MiB/, "below 100")), ["Pauses 0–10%", "Heap used 0–below 100"]);
  await tab.open(path, { hash: "#strip-from=1801.2&strip-to=1801.9" });
  deepEqual(await pointAt(tab, "pauses", 0.5), ["A pause of 700 ms", "At 1801.2 s · 15:02:06.450 · App7 (107)", "HeapDumper"]);
  await tab.open(path);
  match((await pointAt(tab, "heap", 0.1)).join("\n"), /\nHeap used: .* in App\d+ \(1\d\d\)\nand 15 more JVMs$/);
});
