// The inputs that several files of tests share.
import { flame, once, recording } from "../inputs.js";

/** 100 samples, so that counts are also percentages. */
export const SMALL = [
  "main;App.run_[j];App.parse_[j];Text.scan_[i] 30",
  "main;App.run_[j];App.parse_[1] 6",
  "main;App.run_[j];App.parse_[0] 4",
  "main;App.run_[j];App.walk_[j];App.walk_[j];Text.scan_[i] 20",
  "main;App.run_[j];App.walk_[j] 5",
  "main;App.run_[j];Log.flush_[0];write;vfs_write_[k] 15",
  "gc;Heap::collect 20",
];
export const SMALL_LAYOUT = [
  "all 0+100", "gc 0+20", "main 20+80", "Heap::collect 0+20", "App.run 20+80", "App.parse 20+40", "App.walk 60+25", "Log.flush 85+15",
  "Text.scan 20+30", "App.walk 60+20", "write 85+15", "Text.scan 60+20", "vfs_write 85+15",
];
export const smallPage = once(() => flame(SMALL));

/** A sample every 10 ms, in the seconds from <= time < to. */
export const during = (from, to, sample) => Array.from({ length: 100 * (to - from) }, (_, tick) => ({ time: 1000 * from + 10 * tick + 0.5, ...sample }));

export const LAUNCHER = [
  "clone3", "start_thread", "thread_native_entry", "Thread::call_run", "JavaThread::thread_main_inner", "thread_entry",
  "JavaCalls::call_virtual", "JavaCalls::call_helper", "call_stub",
];
const START = LAUNCHER.map(name => `${name}/stub`);

/** JDK 26 and 27 each have another name for the last frame. */
const startThrough = stub => [...START.slice(0, -1), `${stub}/stub`];

/** Ten seconds and 2,000 samples: 1,000 in http-1, 600 in http-2, 200 in batch, from 4 to 6 s, and 200 in the collector. */
export const shop = once(() => recording({
  length: 10_000,
  caveats: ["lost by perf: 3.0% <b>"],
  samples: [
    ...during(0, 8, { thread: "http-1", stack: [...START, "Shop.serve:10", "Cart.total:30"] }),
    ...during(8, 10, { thread: "http-1", stack: [...START, "Shop.serve:10", "Cart.total:31", "Map.get:5"] }),
    ...during(0, 6, { thread: "http-2", stack: [...startThrough("Stub Generator call_stub_stub"), "Shop.serve:12/interpreted", "Log.flush:7", "write/stub", "vfs_write/kernel"] }),
    ...during(4, 6, { thread: "batch", stack: [...startThrough("call_stub_stub (stub gen)"), "Report.build:3", "Map.get:6"] }),
    ...during(0, 2, { thread: "G1 Conc#0", stack: [...START.slice(0, 4), "G1::mark/stub"] }),
  ].sort((a, b) => a.time - b.time),
}));
export const shopPage = once(() => flame(shop()));

/** One stack of D.f0, D.f1... */
export const chain = depth => Array.from({ length: depth }, (_, at) => `D.f${at}`).join(";");
