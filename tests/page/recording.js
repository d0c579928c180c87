// Writes a recording of made-up samples, as docs/formats.md describes it, so that a test knows every figure.
import { closeSync, mkdirSync, openSync, writeFileSync, writeSync } from "node:fs";

/** On the samples' clock. */
const START = 1000e9;
const START_OF_DAY = BigInt(Date.parse("2026-03-01T14:32:05.250Z")) * 1_000_000n;
const MADE_EVENTS = { wall: 1n, lock: 2n, alloc: 3n, nativemem: 4n, live: 5n };
const STATES = ["running", "cpu queue", "lock", "other wait", "network", "disk", "pause", "quota", "idle", "pinned", "carrier"];
const hasState = event => event === "wall" || event === "lock";
const MISC_USER = 2, MISC_WAITING = 1 << 13, CONTEXT_USER = 2n ** 64n - 512n;
/** A frame's mark, and the kind of code that it stands for. Without one it is compiled, and so it is with the mark "doubt". */
const CODE_KINDS = { stub: 0, interpreted: 2, marker: 3, kernel: 4, class: 5 };
const LOAD_OF_LINES = 2, LOAD_MARKS_DOUBT = 4, POSITION_IN_DOUBT = 0xffff;
const MOST_LINES = 1024;
const FLUSH_SIZE = 1 << 20;

const u16 = (...numbers) => Buffer.from(Uint16Array.from(numbers).buffer);
const u32 = (...numbers) => Buffer.from(Uint32Array.from(numbers).buffer);
const u64 = (...numbers) => Buffer.from(BigUint64Array.from(numbers, BigInt).buffer);
const join = (...parts) => Buffer.concat(parts.map(part => typeof part === "string" ? Buffer.from(part) : part));
const padded = (bytes, step) => join(bytes, Buffer.alloc(-bytes.length & (step - 1)));

const leb128 = number => number < 128 ? [number] : [number % 128 + 128, ...leb128(Math.floor(number / 128))];
const signed = number => leb128(number < 0 ? -2 * number - 1 : 2 * number);

/** What follows the chain. span is [from, to], and wait likewise. holder is [id, state, chain]. */
function waitFields(time, span, wait, holder) {
  const part = (range, scale) => range ? [...leb128((range[1] - range[0]) * scale), ...signed((time - range[0]) * scale)] : [0];
  const [id, state, chain = Buffer.of()] = holder ?? [], held = holder ? [...leb128(id), state, ...leb128(chain.length / 8)] : [];
  return join(padded(Buffer.of(...part(span, 1), ...part(wait, 1000), ...held), 8), chain);
}

const CRC_TABLE = Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = crc >>> 1 ^ (crc & 1 ? 0xedb88320 : 0);
  return crc;
});
const crc32 = bytes => ~bytes.reduce((crc, byte) => CRC_TABLE[(crc ^ byte) & 255] ^ crc >>> 8, ~0);

function historyRecord(type, time, payload) {
  const checked = join(u32(payload.length, type, 0), u64(time), payload);
  return padded(join(u32(crc32(checked)), checked), 8);
}

/** The code and the threads of one JVM, which come to be as samples name them. */
class Jvm {
  constructor(pid) {
    this.pid = pid;
    this.threads = new Map();
    this.starts = new Map();
    this.chains = new Map();
    this.history = [join("PJAVAHIS", u32(1, pid), u64(0, START))];
  }

  /** frame is NAME, NAME:LINE, or either with a mark such as "/kernel". */
  addressOf(frame) {
    const [, name, line = 0, mark] = /^(.*?)(?::(\d+))?(?:\/([a-z]+))?$/.exec(frame), key = `${name}/${mark}`;
    if (!this.starts.has(key)) {
      const start = 0x7000_0000_0000 + this.pid * 0x1000_1010 + this.starts.size * MOST_LINES;
      const names = padded(join(`${name}\0${name.split(".").at(-2)}.java\0`), 4), inDoubt = Number(mark === "doubt");
      const kind = Buffer.of(CODE_KINDS[mark] ?? 1, mark in CODE_KINDS ? 0 : 4, 1, inDoubt ? LOAD_MARKS_DOUBT : LOAD_OF_LINES);
      const scopeAndRange = inDoubt ? join(u16(0, 0), u32(MOST_LINES), u16(0, POSITION_IN_DOUBT)) : "";
      this.history.push(historyRecord(3, START, join(u64(start), u32(MOST_LINES), kind, u32(names.length), u16(1, inDoubt), u32(inDoubt, 0), names, scopeAndRange)));
      this.starts.set(key, start);
    }
    return this.starts.get(key) + Number(line);
  }

  chainOf(stack) {
    if (!this.chains.has(stack)) this.chains.set(stack, u64(stack.length + 1, CONTEXT_USER, ...stack.map(frame => this.addressOf(frame)).reverse()));
    return this.chains.get(stack);
  }
}

/** In a recording of several events each record has an id, and the samples of waits have their state. */
function attrOf(event, hasIds) {
  const made = MADE_EVENTS[event], sampleType = 0x127 | (hasIds ? 1 << 16 | (hasState(event) ? 8 : 0) : 0), flags = (made ? 0 : 1 << 10) | 1 << 18 | 1 << 25;
  const fields = u64(made ? 10 : 0, made ? 1 : 49, sampleType, 0, flags, 0, made ? 0x504a415641455600n + made : 0, Number(hasIds && hasState(event)), 0, 0);
  return join(u32(1, 112), fields, u32(0, 1), u64(0, 0));
}

function* recordsOf(samples, jvms, events) {
  const hasIds = events.length > 1;
  let tids = 100_000;
  for (const { time, pid, thread = "main", stack, weight = 1, waits, event = events[0], state = "running", span, wait, virtual, holder } of samples) {
    const jvm = jvms.find(other => other.pid === pid) ?? jvms[0], chain = jvm.chainOf(stack);
    for (const name of holder ? [thread, holder.thread] : [thread]) {
      if (jvm.threads.has(name)) continue;
      const ids = u32(jvm.pid, ++tids + (virtual ? 2 ** 30 : 0)), body = join(ids, padded(join(`${name}\0`), 8), ids, hasIds ? u64(0, 1) : u64(0));
      jvm.threads.set(name, ids);
      yield join(u32(3), u16(0, 8 + body.length), body);
    }
    const record = Buffer.allocUnsafe(40 + chain.length);
    record.writeUInt32LE(9, 0);
    record.writeUInt16LE(MISC_USER | (waits ? MISC_WAITING : 0), 4);
    record.writeUInt16LE(record.length, 6);
    chain.copy(record, 8, 16, 24);
    jvm.threads.get(thread).copy(record, 16);
    record.writeBigUInt64LE(BigInt(START + Math.round(time * 1e6)), 24);
    record.writeBigUInt64LE(BigInt(weight), 32);
    chain.copy(record, 40);
    if (!hasIds) {
      yield record;
      continue;
    }
    const held = holder && [jvm.threads.get(holder.thread).readUInt32LE(4), STATES.indexOf(holder.state), jvm.chainOf(holder.stack).subarray(8)];
    const body = join(u64(events.indexOf(event) + 1), record.subarray(8, 32), hasState(event) ? u64(STATES.indexOf(state)) : "", record.subarray(32),
      span ? waitFields(time, span, wait, held) : "");
    yield join(u32(9), u16(MISC_USER, 8 + body.length), body);
  }
}

function writeData(path, events, records) {
  const hasIds = events.length > 1, attrSize = 128, idsStart = 104 + attrSize * events.length, dataStart = idsStart + 8 * events.length;
  const attrs = join(...events.map((event, at) => join(attrOf(event, hasIds), u64(idsStart + 8 * at, hasIds ? 8 : 0))));
  const file = openSync(path, "w"), ids = u64(...events.map((_, at) => at + 1));
  let end = dataStart, pending = [], pendingSize = 0;
  const flush = () => {
    end += writeSync(file, Buffer.concat(pending), 0, pendingSize, end);
    [pending, pendingSize] = [[], 0];
  };
  for (const record of records) {
    pending.push(record);
    if ((pendingSize += record.length) > FLUSH_SIZE) flush();
  }
  flush();
  const host = join(u32(64), padded(join("shop-7\0"), 64)), clock = join(u32(1, 1), u64(START_OF_DAY, START));
  const features = join(u64(end + 32, host.length, end + 32 + host.length, clock.length), host, clock);
  const head = join("PERFILE2", u64(104, attrSize, 104, attrs.length, dataStart, end - dataStart, 0, 0, 1 << 3 | 1 << 29, 0, 0, 0), attrs, ids);
  writeSync(file, features, 0, features.length, end);
  writeSync(file, head, 0, head.length, 0);
  closeSync(file);
}

const GAUGES = ["heap", "heapMax", "rss", "threads", "quota", "allocated", "compiling", "periods", "throttledPeriods", "throttled"];
const nanoseconds = milliseconds => Math.round(milliseconds * 1e6);

function pauseRecord(jvm, { time, length, reach = 0, operation = "G1CollectForAllocation", cause = "", count = 1, coarse = false, late }) {
  const at = START + nanoseconds(time);
  return historyRecord(16, at, join(u32(jvm.pid, Number(coarse)), u64(nanoseconds(reach), nanoseconds(length)), u32(count, late ? 99_999 : 0), u64(at),
    late ? jvm.chainOf(late.stack) : u64(0), `${operation}\0${cause}\0${late?.thread ?? ""}\0`));
}

function readingRecord(jvm, { time, interval = 1000, ...gauges }) {
  const values = GAUGES.map(name => gauges[name] === undefined ? 2n ** 64n - 1n : name === "throttled" ? nanoseconds(gauges[name]) : gauges[name]);
  return historyRecord(17, START + nanoseconds(time), join(u32(jvm.pid), u16(GAUGES.length, 0), u64(nanoseconds(interval), ...values)));
}

/**
 * Times are milliseconds after the start. A sample is {time, stack, thread, pid, weight, waits, virtual}, of which the first two are
 * needed; its stack is an array of frames, root first. If event is a list with commas, a sample has its event and its state instead of waits,
 * and can have a span, a wait and a holder: {thread, state, stack}. A segment begins at from.
 * A pause is {time, length, reach, operation, cause, count, coarse, late: {thread, stack}, pid}, and a reading is {time, interval, pid} with
 * any of GAUGES. Without both lists, the recording is like one from before they were stored.
 */
export function writeRecording(path, {
  samples, pauses, readings, from = 0, length, event = "cpu", jvms = [{ pid: 4242, main: "Shop", jdk: "21.0.4" }], caveats = [],
}) {
  const written = jvms.map(({ pid }) => new Jvm(pid)), end = START + length * 1e6, last = historyRecord(5, end, u64(0));
  const events = event.split(",");
  writeData(path, events, recordsOf(samples, written, events));
  mkdirSync(`${path}.java`);
  const jvmOf = ({ pid }) => written.find(jvm => jvm.pid === pid) ?? written[0], hasTimeline = Boolean(pauses ?? readings);
  const timeline = [...(pauses ?? []).map(pause => pauseRecord(jvmOf(pause), pause)), ...(readings ?? []).map(reading => readingRecord(jvmOf(reading), reading))];
  if (hasTimeline) writeFileSync(`${path}.java/timeline`, Buffer.concat([join("PJAVATIM", u32(5, 0), u64(0, 0)), ...timeline, last]));
  for (const { pid, history } of written) writeFileSync(`${path}.java/${pid}.history`, Buffer.concat([...history, last]));
  writeFileSync(`${path}.java/native.names`, join("PJAVANAT", u32(2, 0), u64(0, 0), last));
  writeFileSync(`${path}.java/about.json`, JSON.stringify({ start: START + from * 1e6, end, rate: "", has_timeline: hasTimeline, jvms, caveats }));
  return path;
}
