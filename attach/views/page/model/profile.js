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
 * Every sample ends at a node without children: one that stops short of a leaf gets a node of the kind end. After the frames of a wait
 * for a lock come two nodes of the kind holder, if that is known: its thread, and its method, whose line is its state.
 *
 * Stacks may be thousands deep, so nothing recurses.
 */
/* global KIND, STATES, STATE, STATE_ORDER, idleThreads */
/* exported readProfiles, unpack, STATE_BITS, IS_BASE, IS_IN_DOUBT, ROLE */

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
 * @property {TimeRange} range what the command has selected of that
 * @property {number} selected the length of the range, without gaps between segments
 * @property {number} grain what one observation weighs
 * @property {{pid: number, main: string, jdk: string, container: string}[]} jvms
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
 * @property {{per: "run" | "second" | null, scale: number, text: string, withoutIdle: boolean} | null} comparison as in summary's JSON
 * @property {TimeRange[]} gaps of the main side, where no segment has the event
 */

/** @typedef {{jvm: string, pid: number, name: string, pool: string}} Thread Threads of one name are one. With one JVM, jvm is empty and pid 0. */

/** The bits of a group. */
const STATE_BITS = 15, IS_BASE = 16, HAS_JVM = 32, IS_IN_DOUBT = 64;

const ROLE = { group: 0, jvm: 1, thread: 2, launcher: 3, frame: 4 };

/** The page opens with its pools merged if it has more threads than this, which are too many to label. */
const MOST_UNPOOLED_THREADS = 32;

/** MAIN (PID), and perhaps a container. In a comparison, a JVM has only its main class. */
const JVM_LABEL = /^\S.* \((\d+)\)(?: |$)/;

/** What starts a thread, in libc, in the java launcher and in HotSpot. */
const LAUNCHER = new RegExp(`^(?:${[
  "_*(?:GI___)?clone3?", "thread_start", "start_thread", "start", "\\[(?:libc|libpthread|libjli|ld-musl)[-.].*\\]",
  "(?:Thread)?JavaMain", "invoke(?:Static|Instance)Main\\w*", "jni_Call(?:Static)?VoidMethod", "jni_invoke_(?:non)?static",
  "thread_native_entry", "java_start", "Thread::call_run", "JavaThread::(?:run|thread_main_inner)", "thread_entry",
  "JavaCalls::call(?:_virtual|_helper)?", "(?:Stub Generator )?call_stub(?:_stub)?(?: \\(stub gen\\))?",
].join("|")})(?:$|[(@]|\\.[a-z]+(?:\\.\\d+)?$)`);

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
    const { sides, names, sources } = this.description = description;
    const reader = new NumberReader(bytes);
    const sites = Uint32Array.from({ length: 3 * reader.whole() }, () => reader.whole());
    /** Those of the description, and then those that only the page uses. The root's, at 0, stands for no name. */
    this.names = [...names];
    this.nameIndices = new Map(names.map((text, index) => [text, index]));
    this.nameIndices.delete(names[0]);
    this.noJavaName = this.nameOf("[no Java frames]");
    this.noFramesName = this.nameOf("[no frames]");
    this.sources = sources;
    this.event = sides[0].event;
    this.unit = sides[0].unit;
    this.baseUnit = sides.at(-1)?.unit ?? this.unit;
    this.differential = sides.length > 1;
    this.hasStates = this.event === "wall";
    /** Whether its bytes are those that were still in use at the end, of which a rate would mislead. */
    this.isInUse = this.event === "live" || this.event === "nativemem";
    this.hasRate = this.unit !== "sample" && sides[0].selected > 0 && !this.isInUse;
    this.isWaitOrBytes = this.unit === "millisecond" || this.unit === "byte";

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
    this.findRoles();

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
    this.extent = sides[0].range;
    /** The last frame of a wait or an allocation says what it was, and a Java method before it who did it. */
    this.blamesCallers = this.isWaitOrBytes && this.kind.some((kind, node) => kind <= KIND.lastMethod && this.role[node] === ROLE.frame);
    this.hasHolders = this.leafNodes.some(node => this.kind[node] === KIND.holder);
    /** @type {Sums} */
    this.all = this.sumSides(0);
    /** @type {Sums} the part of all whose inlining is in doubt */
    this.doubted = this.sumSides(IS_IN_DOUBT);
    /** By thread, the number of the main side's samples and their weight. */
    this.threadSamples = this.sumThreads();
    /** The threads that have samples of this event. */
    this.sampledThreads = [...new Set(this.leafNodes.map(node => this.thread[node]))].sort((a, b) => a - b);
    /** @type {number[]} */
    this.idleThreads = description.comparison?.withoutIdle ? [] : idleThreads(this);
    /** @type {number[]} by thread: the name of its pool, or 0 if it is alone in that */
    this.poolNames = [];
    /** Whether the page opens with its pools merged. */
    this.startsPooled = false;
  }

  /**
   * Adds the name if it is new.
   * @param {string} text
   */
  nameOf(text) {
    const index = this.nameIndices.get(text) ?? this.names.push(text) - 1;
    this.nameIndices.set(text, index);
    return index;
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
      kind[node] = sites[3 * site + 1];
      // A frame can have the root's name, and then gets an index of its own.
      name[node] = kind[node] === KIND.end ? 0 : sites[3 * site] || this.nameOf(this.names[0]);
      line[node] = sites[3 * site + 2];
    }
  }

  findRoles() {
    const { count, parent, end, name, names, group, role } = this;
    for (let node = 1, hasJvms = false; node < count;) {
      const above = role[parent[node]];
      if (!parent[node]) hasJvms = Boolean(group[node] & HAS_JVM);
      else if (!name[node]) role[node] = ROLE.frame;
      else if (above === ROLE.group) role[node] = hasJvms ? ROLE.jvm : ROLE.thread;
      else if (above === ROLE.jvm) role[node] = ROLE.thread;
      else if (LAUNCHER.test(names[name[node]])) role[node] = ROLE.launcher;
      else role.fill(ROLE.frame, node, end[node]);
      node = role[node] === ROLE.frame ? end[node] : node + 1;
    }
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
    // As in summary: idle time falls by as much as other time grows, so with it the total would never change.
    const { withoutIdle = false } = this.description.comparison ?? {};
    for (let sample = 0; withoutIdle && sample < count; sample++) if ((sampleGroup[sample] & STATE_BITS) === STATE.idle) sampleWeight[sample] = 0;
  }

  sumThreads() {
    const { sampleThread, sampleGroup, sampleWeight, threads } = this;
    const counts = new Uint32Array(threads.length), weights = new Float64Array(threads.length);
    for (let sample = 0; sample < sampleThread.length; sample++) {
      if (sampleGroup[sample] & IS_BASE) continue;
      counts[sampleThread[sample]]++;
      weights[sampleThread[sample]] += sampleWeight[sample];
    }
    return { counts, weights };
  }

  /** @param {number} bits that a sample's group must have */
  sumSides(bits) {
    const { sampleGroup, sampleWeight } = this, sums = new Float64Array(2);
    for (let sample = 0; sample < sampleGroup.length; sample++)
      if ((sampleGroup[sample] & bits) === bits) sums[sampleGroup[sample] & IS_BASE ? 1 : 0] += sampleWeight[sample];
    return { total: sums[0], baseTotal: sums[1] };
  }
}

/**
 * The profiles share their threads and their pools, so that a choice of threads or a zoom means the same in each.
 * @param {Description[]} descriptions
 * @param {string} samples base64 for each, with commas between
 */
async function readProfiles(descriptions, samples) {
  const threads = [{ jvm: "", pid: 0, name: "[no frames]", pool: "[no frames]" }], bytes = await Promise.all(samples.split(",").map(unpack));
  const profiles = descriptions.map((description, at) => new Profile(description, bytes[at], threads));
  const sizes = new Map(), poolOf = (/** @type {Thread} */ { jvm, pool }) => `${jvm};${pool}`;
  for (const thread of threads) sizes.set(poolOf(thread), 1 + (sizes.get(poolOf(thread)) ?? 0));
  const isCrowded = threads.length - 1 > MOST_UNPOOLED_THREADS || profiles.some(profile => profile.isWaitOrBytes);
  for (const profile of profiles) {
    profile.poolNames = threads.map(thread => sizes.get(poolOf(thread)) > 1 ? profile.nameOf(thread.pool) : 0);
    profile.startsPooled = isCrowded && sizes.size < threads.length;
  }
  return profiles;
}
