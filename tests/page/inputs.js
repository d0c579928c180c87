// Runs the tool in a scratch directory.
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { writeRecording } from "./recording.js";

const tool = resolve(process.env.BUILD, "perf-java");
const directory = mkdtempSync(join(tmpdir(), "perf-java-page-"));
const OPTIONS = { cwd: directory, timeout: 60_000, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28, env: { ...process.env, TZ: "UTC" } };
let fileCount = 0;
process.on("exit", () => rmSync(directory, { recursive: true }));

const scratchPath = suffix => join(directory, `${++fileCount}${suffix}`);

export function writeScratch(suffix, text) {
  const path = scratchPath(suffix);
  writeFileSync(path, text);
  return path;
}

/** Returns what it prints. */
export const perfJava = (...words) => execFileSync(tool, words, OPTIONS);

export const folded = lines => writeScratch(".folded", lines.map(line => `${line}\n`).join(""));

export const recording = contents => writeRecording(scratchPath(".data"), contents);

/** A directory with a segment for each of these contents. */
export function segments(...contents) {
  const path = scratchPath(".kept");
  mkdirSync(path);
  for (const segment of contents) {
    const time = new Date(Date.UTC(2026, 2, 1) + segment.from).toISOString().replace(/[-:]/g, "");
    writeRecording(join(path, `${String(1000 + segment.from).padStart(12, "0")}-${time}-0123abcd.data`), segment);
  }
  return path;
}

/** input is a path, or folded lines. Returns the page's path. */
export function flame(input, ...options) {
  return perfJava("flame", "-i", Array.isArray(input) ? folded(input) : input, ...options, "-o", scratchPath(".html")).trim();
}

/** What make gives, made when it is first wanted. */
export function once(make) {
  let made;
  return () => made ??= make();
}

/** Records a class of tests/java from its start, and gives the recording's path. */
export async function recordJava(options, ...command) {
  const java = process.env.TEST_JDK ? join(process.env.TEST_JDK, "bin/java") : "java", output = scratchPath(".data");
  const words = ["record", ...options, "-o", output, "--", java, "-cp", resolve(process.env.BUILD, "tests/classes"), ...command];
  await promisify(execFile)(tool, words, OPTIONS);
  for (const history of readdirSync(`${output}.java`).filter(name => name.endsWith(".history")))
    rmSync(`/tmp/perf-${parseInt(history)}.map`, { force: true });
  return output;
}
