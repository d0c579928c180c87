/*
 * All that the page holds of one event: its stacks, as a tree of nodes, and its samples. Nothing here changes after loading.
 *
 * For each event, html.c writes a Description, and page_samples.c writes these numbers, each as LEB128, through zlib and base64:
 *
 *   sites     their count, and for each its name, its kind and its line, or 0
 *   nodes     their count, root included; then for all but the root, in pre-order:
 *     climbs  0 for a child of the previous node, 1 for its sibling, 2 for its parent's sibling...
 *     sites   an index; but for a child of the root, which is no frame, the bits of its group
 *   samples   their count; then for all:
 *     nodes
 *     weights twice a whole number, or else 1 and a little-endian double
 *     times   milliseconds since the one before: twice that, or if negative, twice its size less 1
 *     lengths the milliseconds from its time on over which its weight is spread, or 0 if it has no span
 *
 * Stacks may be thousands deep, so nothing recurses.
 */
/* exported readProfiles, unpack, colourOf, KINDS, STATES, STATE, STATE_ORDER, STATE_BITS, IS_BASE, ROLE */

/**
 * One recording or folded file. A text is empty, and length 0, if it does not say.
 * @typedef {object} Side
 * @property {string} file
 * @property {string} event
 * @property {string} unit of weights, in the singular
 * @property {string} rate
 * @property {string} host
 * @property {string} began as in "2026-03-01 14:32:05 +0100"
 * @property {number} fraction the milliseconds that began leaves out
 * @property {number} length in milliseconds
 * @property {{pid: number, main: string, jdk: string, container: string}[]} jvms
 * @property {string} doubt a sentence on the share that may belong to inlined methods
 * @property {string[]} caveats
 */

/**
 * @typedef {object} Description
 * @property {Side[]} sides the main one, and in a comparison the base
 * @property {string} selection in words, if the command left samples out
 * @property {string[]} names the first is "all", the root's
 * @property {Record<number, string>} sources files, by name
 * @property {Record<number, string>} pools that of each thread, by name
 * @property {number} position of its event among those of the recording
 */

/** @typedef {{jvm: string, pid: number, name: string, pool: string}} Thread Threads of one name are one. With one JVM, jvm is empty and pid 0. */

/** In the order of enum frame_kind. */
const KINDS = [
  { label: "compiled", colour: "java", isJava: true },
  { label: "C1", colour: "java", isJava: true },
  { label: "C2", colour: "java", isJava: true },
  { label: "inlined", colour: "inlined", isJava: true },
  { label: "interpreted", colour: "interpreted", isJava: true },
  { label: "native", colour: "native", isJava: false },
  { label: "JVM", colour: "jvm", isJava: false },
  { label: "kernel", colour: "kernel", isJava: false },
  // Markers and classes belong to a Java stack.
  { label: "", colour: "other", isJava: true },
  { label: "class", colour: "class", isJava: true },
];

/** In the order of enum sample_state. */
const STATES = [
  { label: "Running", colour: "java" },
  { label: "Waiting for a CPU", colour: "queued" },
  { label: "Blocked on a lock", colour: "blocked" },
  { label: "Waiting", colour: "waiting" },
  { label: "Waiting for the network", colour: "network" },
  { label: "Waiting for a disk", colour: "disk" },
  { label: "Paused by the JVM", colour: "paused" },
  { label: "Throttled by a quota", colour: "throttled" },
  { label: "Idle", colour: "idle" },
  { label: "Pinned to its carrier", colour: "pinned" },
  { label: "Waiting for a carrier", colour: "carrier" },
];
const STATE = {
  running: 0, queued: 1, blocked: 2, waiting: 3, network: 4, disk: 5, paused: 6, throttled: 7, idle: 8, pinned: 9, carrier: 10,
};
/** As sample_states_in_order. */
const STATE_ORDER = [
  STATE.running, STATE.queued, STATE.carrier, STATE.throttled, STATE.paused, STATE.pinned,
  STATE.blocked, STATE.disk, STATE.network, STATE.waiting, STATE.idle,
];

/** The bits of a group. */
const STATE_BITS = 15, IS_BASE = 16, HAS_JVM = 32;

const ROLE = { group: 0, jvm: 1, thread: 2, launcher: 3, frame: 4 };

/** MAIN (PID), and perhaps a container. */
const JVM_LABEL = /^\S.* \((\d+)\)(?: |$)/;

/** What starts a thread, in libc, in the java launcher and in HotSpot. */
const LAUNCHER = new RegExp(`^(?:${[
  "_*(?:GI___)?clone3?", "thread_start", "start_thread", "start", "\\[(?:libc|libpthread|libjli|ld-musl)[-.].*\\]",
  "(?:Thread)?JavaMain", "invoke(?:Static|Instance)Main\\w*", "jni_Call(?:Static)?VoidMethod", "jni_invoke_(?:non)?static",
  "thread_native_entry", "java_start", "Thread::call_run", "JavaThread::(?:run|thread_main_inner)", "thread_entry",
  "JavaCalls::call(?:_virtual|_helper)?", "call_stub(?:_stub \\(stub gen\\))?",
].join("|")})(?:$|[(@]|\\.[a-z]+(?:\\.\\d+)?$)`);

/**
 * The dominant kind's colour. Kinds that share a colour count together.
 * @param {ArrayLike<number>} mix weights by kind
 */
function colourOf(mix) {
  let best = "other", most = 0, sum = 0;
  KINDS.forEach(({ colour }, kind) => {
    sum = (colour === KINDS[kind - 1]?.colour ? sum : 0) + mix[kind];
    if (sum > most) [best, most] = [colour, sum];
  });
  return best;
}

/** @param {string} base64 */
async function unpack(base64) {
  const text = atob(base64), packed = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) packed[at] = text.charCodeAt(at);
  const stream = new Response(packed).body?.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

class NumberReader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer);
    this.at = 0;
  }

  whole() {
    for (let number = 0, scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      number += (byte & 127) * scale;
      if (!(byte & 128)) return number;
    }
  }

  signed() {
    const number = this.whole();
    return number % 2 ? -(number + 1) / 2 : number / 2;
  }

  weight() {
    const number = this.whole();
    if (number !== 1) return number / 2;
    this.at += 8;
    return this.view.getFloat64(this.at - 8, true);
  }
}

/** Nodes are numbered in pre-order, so the subtree of a node is the range from it to end[node]. */
class Profile {
  /**
   * @param {Description} description
   * @param {Uint8Array} bytes
   * @param {Thread[]} threads those of all events, to which it adds its own
   */
  constructor(description, bytes, threads) {
    const { sides, selection, names, sources } = this.description = description;
    const reader = new NumberReader(bytes);
    const sites = Uint32Array.from({ length: 3 * reader.whole() }, () => reader.whole());
    this.names = names;
    this.sources = sources;
    this.event = sides[0].event;
    this.unit = sides[0].unit;
    this.baseUnit = sides.at(-1)?.unit ?? this.unit;
    this.differential = sides.length > 1;
    this.hasStates = sides[0].event === "wall";

    const count = this.count = reader.whole();
    this.parent = new Uint32Array(count);
    this.end = new Uint32Array(count);
    this.depth = new Uint32Array(count);
    this.height = new Uint32Array(count);
    this.name = new Uint32Array(count);
    this.line = new Uint32Array(count);
    this.kind = new Uint8Array(count);
    this.group = new Uint8Array(count);
    this.role = new Uint8Array(count);
    this.readShape(reader);
    this.readSites(reader, sites);
    this.findRoles(sides);

    this.threads = threads;
    this.thread = new Uint32Array(count);
    this.findThreads();

    const samples = reader.whole();
    /** The nodes at which samples end, in order. Sums go by these, as they are few enough for the processor's cache. */
    this.leafNodes = new Uint32Array();
    this.sampleLeaf = new Uint32Array(samples);
    this.sampleWeight = new Float64Array(samples);
    this.sampleTime = new Float64Array(samples);
    this.sampleLength = new Uint32Array(samples);
    this.sampleThread = new Uint32Array(samples);
    this.sampleGroup = new Uint8Array(samples);
    this.readLeaves(reader);
    this.readSamples(reader);
    const states = new Set(this.leafNodes.map(node => this.group[node] & STATE_BITS));
    /** Older recordings have only the first four states, and so do not tell idle waits from the others. */
    this.hasKinds = Math.max(...states) > STATE.waiting;
    /** The kinds of waits that occur. */
    this.waits = STATE_ORDER.filter(state => state !== STATE.running && this.hasStates && states.has(state)).map(state => STATES[state]);
    /** @type {TimeRange} what the page holds of the recording; empty for a folded file */
    this.extent = selection && sides[0].length ? this.sampledRange() : [0, sides[0].length];
    /** What one observation weighs, by side. The lines of a folded file are sums of samples that weigh 1. */
    this.grain = sides.map((side, index) => side.length ? this.meanWeight(index ? IS_BASE : 0) : 1);
  }

  /** @param {NumberReader} reader */
  readShape(reader) {
    const { count, parent, depth, end, height } = this;
    for (let node = 1; node < count; node++) {
      let above = node - 1;
      for (let climb = reader.whole(); climb > 0; climb--) above = parent[above];
      parent[node] = above;
      depth[node] = depth[above] + 1;
    }
    end[0] = count;
    for (let node = count - 1; node > 0; node--) {
      end[node] ||= node + 1;
      end[parent[node]] ||= end[node];
      height[parent[node]] = Math.max(height[parent[node]], height[node] + 1);
    }
  }

  /**
   * @param {NumberReader} reader
   * @param {Uint32Array} sites
   */
  readSites(reader, sites) {
    const { count, parent, name, kind, line, group } = this;
    for (let node = 1; node < count; node++) {
      const site = reader.whole(), above = parent[node];
      group[node] = above ? group[above] : site;
      if (!above) continue;
      name[node] = sites[3 * site];
      kind[node] = sites[3 * site + 1];
      line[node] = sites[3 * site + 2];
    }
  }

  /** @param {Side[]} sides */
  findRoles(sides) {
    const { count, parent, end, name, names, group, role } = this;
    for (let node = 1, hasJvms = false; node < count;) {
      const above = role[parent[node]];
      if (!parent[node]) hasJvms = sides[group[node] & IS_BASE ? 1 : 0].event ? Boolean(group[node] & HAS_JVM) : this.startsWithJvms(node);
      else if (above === ROLE.group) role[node] = hasJvms ? ROLE.jvm : ROLE.thread;
      else if (above === ROLE.jvm) role[node] = ROLE.thread;
      else if (LAUNCHER.test(names[name[node]])) role[node] = ROLE.launcher;
      else role.fill(ROLE.frame, node, end[node]);
      node = role[node] === ROLE.frame ? end[node] : node + 1;
    }
  }

  /**
   * A folded file tells only by the look of its roots.
   * @param {number} top a group's node
   */
  startsWithJvms(top) {
    const { end, name, names } = this;
    for (let node = top + 1; node < end[top]; node = end[node]) if (!JVM_LABEL.test(names[name[node]])) return false;
    return true;
  }

  findThreads() {
    const { names, name, parent, role, end } = this;
    const known = new Map(this.threads.map((thread, index) => [index ? `${thread.jvm};${thread.name}` : "", index]));
    for (let node = 1; node < this.count; node = role[node] === ROLE.thread ? end[node] : node + 1) {
      if (role[node] !== ROLE.thread) continue;
      const jvm = role[parent[node]] === ROLE.jvm ? names[name[parent[node]]] : "", key = `${jvm};${names[name[node]]}`;
      const pool = this.description.pools[name[node]] ?? names[name[node]];
      const index = known.get(key) ?? this.threads.push({ jvm, pid: Number(JVM_LABEL.exec(jvm)?.[1] ?? 0), name: names[name[node]], pool }) - 1;
      known.set(key, index);
      this.thread.fill(index, node, end[node]);
    }
  }

  /** @param {NumberReader} reader */
  readLeaves(reader) {
    const { sampleLeaf } = this, leafAt = new Uint32Array(this.count), nodes = [];
    for (let sample = 0; sample < sampleLeaf.length; sample++) leafAt[sampleLeaf[sample] = reader.whole()] = 1;
    for (let node = 0; node < leafAt.length; node++) if (leafAt[node]) leafAt[node] = nodes.push(node) - 1;
    for (let sample = 0; sample < sampleLeaf.length; sample++) sampleLeaf[sample] = leafAt[sampleLeaf[sample]];
    this.leafNodes = Uint32Array.from(nodes);
  }

  /** @param {NumberReader} reader */
  readSamples(reader) {
    const { leafNodes, sampleLeaf, sampleWeight, sampleTime, sampleThread, sampleGroup } = this, count = sampleLeaf.length;
    const threads = leafNodes.map(node => this.thread[node]), groups = leafNodes.map(node => this.group[node]);
    for (let sample = 0; sample < count; sample++) {
      sampleThread[sample] = threads[sampleLeaf[sample]];
      sampleGroup[sample] = groups[sampleLeaf[sample]];
    }
    for (let sample = 0; sample < count; sample++) sampleWeight[sample] = reader.weight();
    for (let sample = 0, time = 0; sample < count; sample++) sampleTime[sample] = time += reader.signed();
    for (let sample = 0; sample < count; sample++) this.sampleLength[sample] = reader.whole();
  }

  /** @returns {TimeRange} */
  sampledRange() {
    const { sampleTime, sampleLength, sampleGroup } = this;
    let first = Infinity, last = 0;
    for (let sample = 0; sample < sampleTime.length; sample++) {
      if (sampleGroup[sample] & IS_BASE) continue;
      first = Math.min(first, sampleTime[sample]);
      last = Math.max(last, sampleTime[sample] + (sampleLength[sample] || 1));
    }
    return [first, last];
  }

  /** @param {number} side IS_BASE or 0 */
  meanWeight(side) {
    let sum = 0, count = 0;
    for (let sample = 0; sample < this.sampleLeaf.length; sample++) {
      if ((this.sampleGroup[sample] & IS_BASE) !== side) continue;
      sum += this.sampleWeight[sample];
      count++;
    }
    return sum / count;
  }
}

/**
 * The profiles share their threads and their extent, so that a choice of threads or a range means the same in each.
 * @param {Description[]} descriptions
 * @param {string} samples base64 for each, with commas between
 */
async function readProfiles(descriptions, samples) {
  const threads = [{ jvm: "", pid: 0, name: "[no frames]", pool: "[no frames]" }], bytes = await Promise.all(samples.split(",").map(unpack));
  const profiles = descriptions.map((description, at) => new Profile(description, bytes[at], threads));
  /** @type {TimeRange} */
  const extent = [Math.min(...profiles.map(profile => profile.extent[0])), Math.max(...profiles.map(profile => profile.extent[1]))];
  for (const profile of profiles) profile.extent = extent;
  return profiles;
}
