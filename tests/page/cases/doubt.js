// Samples whose inlining is in doubt.
import { deepEqual, equal, ok } from "node:assert/strict";
import { test } from "../harness.js";
import { flame, perfJava, recording } from "../inputs.js";
import { randomOf } from "../random_steps.js";
import { during } from "./profiles.js";

const GREY = "#e3e5e9";

/** Ten seconds with these [count, thread, ...frames]. */
const counted = stacks => recording({
  length: 10_000,
  samples: stacks.flatMap(([count, thread, ...stack]) => Array.from({ length: count }, (_, at) => ({ time: 10_000 * at / count, thread, stack }))),
});

test("doubt: its share is that of the chosen range and threads, in the words of summary", async tab => {
  const path = recording({
    length: 10_000,
    samples: [...during(0, 2, { stack: ["App.run/doubt"] }), ...during(2, 10, { stack: ["App.run:3"] }), ...during(0, 10, { thread: "gc", stack: ["G1::mark/stub"] })],
  });
  const check = async (share, ...options) => {
    const words = await tab.text("#doubt li");
    ok(words.includes(` ${share}: `) && perfJava("summary", "-i", path, ...options).replace(/\s+/g, " ").includes(words), words);
  };
  await tab.open(flame(path));
  await check("10.0%");
  await tab.selectRange(1, 3);
  await check("25.0%", "--from", "1", "--to", "3");
  await tab.openThreads();
  await tab.click(".choice:has([title=main]) > :last-child");
  await check("50.0%", "--from", "1", "--to", "3", "--thread", "main");
});

test("doubt: time that only moves between a method and its caller is no change in any view", async tab => {
  const hidden = counted([[1000, "main", "App.run/doubt"], [500, "main", "App.other"]]);
  const seen = counted([[1000, "main", "App.run:3", "App.step:4", "App.parse:5"], [500, "main", "App.other"]]);
  for (const [main, base, widths] of [[seen, hidden, ""], [hidden, seen, "&before=1"]]) {
    await tab.open(flame(main, "--base", base), { hash: `#${widths}` });
    equal((await tab.texts("#doubt li")).map(line => line.replace(/%.*/, "%")).join(), `${widths ? "After" : "Before"}: inlining is in doubt for 66.7%`);
    for (const view of ["f", "r"]) {
      await tab.press(view);
      const colours = await tab.colours();
      deepEqual([colours["App.parse"], ...new Set(Object.values(colours))], [GREY, GREY]);
    }
    await tab.press("m");
    await tab.click("#method-table .name", "App.step");
    deepEqual([...new Set(await tab.texts("#methods td:is(.gain, .loss, .noise)"))], ["noise"]);
    await tab.press("c");
    deepEqual([...new Set(Object.values(await tab.colours()))], [GREY]);
  }
});

test("doubt: the changes of self and of total are those of summary, in a random call tree", async tab => {
  const random = randomOf(1), stacks = [["t-1"], ["t-2"]];
  while (stacks.length < 70) stacks.push([...random.pick(stacks), `App.m${random.below(40)}`]);
  const amount = () => random.below(2) && random.below(250);
  const [main, base] = [0, 1].map(() => counted(stacks.slice(2).flatMap(stack => [
    [amount(), ...stack], [amount(), ...stack.slice(0, -1), `${stack.at(-1)}/doubt`],
  ])));
  const text = perfJava("summary", "-i", main, "--base", base, "-n", "100");
  await tab.open(flame(main, "--base", base), { hash: "#view=methods&merged=1" });
  const rows = (await tab.rows("#method-table")).map(row => row.split(" "));
  for (const [measure, column] of [["self", 5], ["total", 10]]) {
    const wanted = text.split("\n\n").filter(table => table.split("\n")[0].endsWith(`, by ${measure}`)).join().match(/App\.m\d+/g);
    deepEqual(rows.filter(cells => cells[column] !== "noise").map(([name]) => name).sort(), wanted.sort());
  }
});

test("the noise of a coarse base is that of summary", async tab => {
  const allocations = (weight, count) => recording({
    event: "alloc", length: 10_000, samples: Array.from({ length: count }, (_, time) => ({ time, weight, stack: ["App.make", "byte[]/class"] })),
  });
  // Without the allowance for a few coarse samples, this would pass for a fall.
  const main = allocations(100, 100), base = allocations(10_000, 5);
  equal(JSON.parse(perfJava("summary", "--json", "-i", main, "--base", base)).comparison.verdict, "same");
  await tab.open(flame(main, "--base", base));
  equal((await tab.tooltip("all"))[3], "Change: within noise");
});
