/* The kinds of frames and the states of threads, with their words and colours. */
/* exported KINDS, KIND, STATES, STATE, STATE_ORDER, colourOf */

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
  // The two kinds that profile.h adds. They are no frames, and never show under their names.
  { label: "", colour: "other", isJava: false },
  { label: "", colour: "other", isJava: false },
];
const KIND = { lastMethod: 4, class: 9, holder: 10, end: 11 };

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

/**
 * The dominant kind's colour. Kinds that share a colour count together.
 * @param {ArrayLike<number>} mix weights by kind
 * @param {number} start where those begin in mix
 */
function colourOf(mix, start = 0) {
  let best = "other", most = 0;
  for (let kind = 0, sum = 0; kind < KINDS.length; kind++) {
    const { colour } = KINDS[kind];
    sum = (kind && colour === KINDS[kind - 1].colour ? sum : 0) + mix[start + kind];
    if (sum > most) best = colour;
    most = Math.max(most, sum);
  }
  return best;
}
