// Choosing a range of time, threads, pools and JVMs.
import { deepEqual, equal, ok, throws } from "node:assert/strict";
import { test } from "../harness.js";
import { flame, perfJava, recording } from "../inputs.js";
import { during, LAUNCHER, shop, shopPage } from "./profiles.js";

const typedRange = tab => tab.page.evaluate(() => ["from", "to"].map(id => document.getElementById(id).value).join(" to "));
const choices = async tab => (await tab.texts(".choice :is(label, .amount)")).join(" ");

/** Clicks a part of the row that starts with this text. */
async function choose(tab, text, part) {
  const { y, height } = await tab.place(".choice", text), { x } = await tab.page.evaluate((wanted, css) =>
    [...document.querySelectorAll(".choice")].find(row => row.textContent.startsWith(wanted)).querySelector(css).getBoundingClientRect().toJSON(), text, part);
  await tab.page.mouse.click(x + 5, y + height / 2);
}

test("a drag on the strip selects a range for every view, and a click clears it", async tab => {
  await tab.open(shopPage());
  deepEqual((await tab.labels("#strip-canvas")).slice(0, 3), ["0 s", "1 s", "2 s"]);
  const { x, y, width } = await tab.place("#strip");
  await tab.drag(x + 0.58 * width, x + 0.42 * width, y + 20);
  const [, from, to] = /^#from=([\d.]+)&to=([\d.]+)$/.exec(await tab.hash());
  ok(Math.abs(from - 4.2) < 0.02 && Math.abs(to - 5.8) < 0.02, `${from} to ${to}`);
  deepEqual((await tab.layout()).slice(1, 4), ["batch 0+33", "http-1 33+33", "http-2 67+33"]);

  await tab.selectRange(4, 6);
  equal(await tab.text("#summary"), "600 of 2,000 samples");
  equal(await tab.search("Map.get"), "Matched 33.33% (200 of 600)");
  await tab.click("#show-methods");
  deepEqual(await tab.rows("#method-table"), ["Map.get 200 33.33% 200 33.33%"]);
  await tab.click("#magnify");
  deepEqual((await tab.labels("#strip-canvas")).slice(0, 2), ["4 s", "4.2 s"]);
  await tab.selectRange(4.5, 5);
  await tab.click("#strip");
  deepEqual([await tab.text("#summary"), await typedRange(tab)], ["600 of 2,000 samples", "4 to 6"]);
  await tab.selectRange(1, 6);
  equal((await tab.labels("#strip-canvas"))[0], "0 s");
  await tab.click("#strip");
  equal(await tab.text("#summary"), "2,000 samples");
});

test("the ends of a range can be typed in either order", async tab => {
  await tab.open(shopPage(), { hash: "#from=1&to=2" });
  await tab.click("#from", "", { count: 3 });
  await tab.press("4", "Tab", "5", "Enter");
  deepEqual([await typedRange(tab), await tab.hash()], ["4 to 5", "#from=4&to=5"]);
  await tab.fill("#to", "3");
  await tab.fill("#from", "2");
  equal(await tab.hash(), "#from=2&to=3");
});

test("a typed time means what it does to --from, or is marked", async tab => {
  // It begins at 14:32:05.250.
  const path = recording({ length: 200_000, samples: Array.from({ length: 800 }, (_, tick) => ({ time: 250 * tick + 1, stack: ["A.a"] })) }), page = flame(path);
  await tab.open(page);
  for (const text of [
    "2m", "250ms", "-2", "-1.5m", ".5", "0.01h", "750000us", "14:33", "14:32:07.75", "14:32:07,75", "2026-03-01T14:33:00", "2026-03-01 15:34+01:00",
  ]) {
    await tab.fill("#from", text);
    equal(parseInt(await tab.text("#summary")), Number(perfJava("flame", "-i", path, "--from", text, "-o", "-").split(" ")[1]), text);
  }
  const hash = await tab.hash();
  for (const text of ["1,2", "2 m", "1e1", "x", "25:00", "14:33Z", "16:28", "201", "2026-13-01T14:33"]) {
    throws(() => perfJava("flame", "-i", path, "--from", text, "-o", "-"), /--from|selection/, text);
    await tab.fill("#from", text);
    deepEqual([(await tab.texts("#from[aria-invalid=true], #range-error")).length, await tab.hash()], [2, hash], text);
  }
  await tab.press("Escape");
  deepEqual([await tab.texts("[aria-invalid=true], #range-error"), await typedRange(tab)], [[], "114.75 to 200"]);
});

test("the strip colours what comes and goes, or else the search or the zoom, and its tooltip gives the figures", async tab => {
  await tab.open(shopPage());
  deepEqual(await tab.texts("#bands li"), ["Map.get", "G1 Conc#0", "Log.flush", "The rest"]);
  await tab.search("Report");
  deepEqual(await tab.texts("#bands li"), ["Search match", "The rest"]);
  const { x, y, width } = await tab.place("#strip");
  await tab.page.mouse.move(x + 0.45 * width, y + 20);
  deepEqual(await tab.texts("#tooltip div"), ["4.48 to 4.56 s · 14:32:09.730", "The rest: 16 samples", "Search match: 8 samples"]);
  await tab.press("Escape");
  await tab.zoom("http-2");
  deepEqual(await tab.texts("#bands li"), ["http-2", "The rest"]);
});

test("the strip names the method that differs, and not the server's frames that lead to it", async tab => {
  const server = ["java.lang.Thread.run", "org.apache.tomcat.Endpoint.run", "org.apache.catalina.Valve.invoke", "jakarta.servlet.HttpServlet.service"];
  const requests = (from, to, ...stack) => [1, 2, 3].flatMap(id => during(from, to, { thread: `http-${id}`, stack: [...server, ...stack] }));
  for (const [samples, legend] of [
    [[...requests(2, 4, "Shop.export", "java.util.Arrays.copyOf"), ...during(0, 10, { thread: "timer", stack: ["Clock.tick"] })], ["Shop.export", "The rest"]],
    [[...requests(1, 6, "Shop.browse"), ...requests(5, 6, "Shop.export")], ["Shop.browse", "Shop.export"]],
    [requests(2, 4, "Shop.browse"), ["All samples"]],
  ]) {
    await tab.open(flame(recording({ event: "alloc", length: 10_000, samples: samples.sort((a, b) => a.time - b.time) })));
    deepEqual(await tab.texts("#bands li"), legend);
  }
});

test("a click beside the list of threads only closes it", async tab => {
  await tab.open(shopPage());
  const { x, y, width } = await tab.place("#strip");
  for (const act of [() => tab.zoom("http-2"), () => tab.drag(x + 0.7 * width, x + 0.9 * width, y + 20), () => tab.click("#java")]) {
    await tab.openThreads();
    await act();
    deepEqual([await tab.texts(".choice"), await tab.hash()], [[], ""]);
  }
});

test("a part of a long recording fills the strip, which tells the time of day", async tab => {
  const stack = ["A.a"], samples = Array.from({ length: 7200 }, (_, second) => ({ time: 1000 * second, stack }));
  await tab.open(flame(recording({ length: 7200_000, samples }), "--from", "-30m"));
  equal((await tab.texts("#about li"))[1], "Only these samples: from -30m");
  deepEqual(await tab.labels("#strip-canvas"), ["16:05", "16:10", "16:15", "16:20", "16:25", "16:30"]);
  await tab.selectRange(6000, 6100);
  equal(await tab.text("#summary"), "100 of 1,800 samples");
});

test("threads and pools can be hidden and chosen", async tab => {
  await tab.open(shopPage());
  await tab.openThreads();
  equal(await choices(tab), "http-* ×2 1,600 G1 Conc#0 200 batch 200");
  deepEqual(await tab.texts(".choice .share"), ["80.00%", "10.00%", "10.00%"]);
  await choose(tab, "http-*", "input");
  deepEqual([await tab.text("#summary"), await tab.text("#threads-label")], ["400 of 2,000 samples", "2 of 4 threads"]);
  await choose(tab, "http-*", ".opener");
  await choose(tab, "http-2", ":scope > :last-child");
  deepEqual(await tab.labels(), ["all", "http-2", "Shop.serve", "Log.flush", "write", "vfs_write"]);
  await tab.fill("#thread-filter", "BATCH");
  await tab.click("#threads-all");
  equal(await tab.text("#summary"), "800 of 2,000 samples");
  await tab.press("Escape");
  await tab.selectRange(8, 10);
  equal(await tab.text("#nothing"), "The selection has no samples.");
});

test("JVMs can be chosen, in a recording and in its folded stacks", async tab => {
  const path = recording({
    length: 3000,
    jvms: [{ pid: 11, main: "Shop", jdk: "21" }, { pid: 12, main: "Shop", jdk: "17" }],
    samples: [...during(0, 3, { pid: 11, thread: "w-1", stack: ["A.a"] }), ...during(0, 1, { pid: 11, thread: "w-2", stack: ["A.a"] }),
      ...during(0, 1, { pid: 12, thread: "w-1", stack: [...LAUNCHER, "B.b"] })],
  });
  const lines = perfJava("flame", "-i", path, "-o", "-").trim().replaceAll("(12)", "(12) in web-1").split("\n");
  for (const [input, second] of [[path, "Shop (12)"], [lines, "Shop (12) in web-1"]]) {
    await tab.open(flame(input));
    await tab.openThreads();
    equal(await choices(tab), `Shop (11) ×2 400 w-* ×2 400 ${second} ×1 100 w-1 100`);
    await choose(tab, second, ":scope > :last-child");
    deepEqual(await tab.labels(), ["all", second, "w-1", "B.b"]);
  }
});

test("the page, flame and summary agree to the sample on a selection", async tab => {
  const choice = ["-i", shop(), "--from", "1.234", "--to", "8.501", "--thread", "http"];
  const total = perfJava("flame", ...choice, "-o", "-").trim().split("\n").reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
  await tab.open(shopPage(), { hash: "#from=1.234&to=8.501&view=methods" });
  await tab.openThreads();
  await choose(tab, "http-*", ":scope > :last-child");
  equal(await tab.text("#summary"), `${total.toLocaleString("en-US")} of 2,000 samples`);
  const [, bySelf] = /Hottest by self\n.*\n([^]*?)\n\n/.exec(perfJava("summary", ...choice));
  deepEqual((await tab.rows("#method-table")).slice(0, 3).map(row => row.split(" ").slice(0, 2)), bySelf.split("\n").map(line => line.trim().split(/ +/).slice(1).reverse()));
});

test("allocations are in bytes, and end in their class", async tab => {
  await tab.open(flame(recording({ event: "alloc", length: 1000, samples: during(0, 1, { weight: 2 ** 33, stack: ["A.a:1", "long[]/class"] }) })));
  equal(await tab.text("#summary"), "800 GiB, 800 GiB per second");
  await tab.press("j");
  deepEqual(await tab.tooltip("long[]"), ["long[]", "800 GiB (800 GiB/s), 100.00%", "class"]);
});

test("allocations rank their methods and have a rate, which bytes in use have not", async tab => {
  const samples = ["alloc", "live", "nativemem"].flatMap(event => [
    ...during(0, 4, { event, weight: 1024, stack: ["Shop.serve", "Cart.add", "long[]/class"] }),
    ...during(0, 1, { event, weight: 1024, stack: ["Shop.serve", "byte[]/class"] }),
  ]).sort((a, b) => a.time - b.time);
  await tab.open(flame(recording({ event: "alloc,live,nativemem", length: 4000, samples })), { hash: "#view=methods&to=2" });
  deepEqual([await tab.text("#summary"), ...(await tab.rows("#method-table")).slice(0, 2)],
    ["300 KiB of 500 KiB, 150 KiB per second", "Cart.add 200 KiB 66.67% 200 KiB 66.67% 100 KiB/s", "Shop.serve 100 KiB 33.33% 300 KiB 100.00% 150 KiB/s"]);
  for (const event of ["live", "nativemem"]) {
    await tab.click("#events button", event);
    deepEqual([await tab.text("#summary"), (await tab.rows("#method-table"))[0]], ["300 KiB of 500 KiB still in use", "Cart.add 200 KiB 66.67% 200 KiB 66.67%"]);
  }
});

test("a rate is of the selected time, however short a part of it has samples", async tab => {
  const samples = during(5, 6, { event: "alloc", weight: 1024, thread: "batch", stack: ["A.a", "byte[]/class"] });
  await tab.open(flame(recording({ event: "alloc", length: 10_000, samples }), "--from", "4.3", "--to", "8.3", "--thread", "batch"));
  deepEqual([await tab.text("#summary"), await typedRange(tab)], ["100 KiB, 25 KiB per second", "4.3 to 8.3"]);
});
