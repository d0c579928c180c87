import java.util.concurrent.locks.LockSupport;

/**
 * Stalls that are time to safepoint, and no work of the collector. The thread "audit" runs checksum(), a counted loop
 * without a safepoint poll. "indexer" is a decoy: it uses more CPU, in reindex(), but polls.
 * Run it with -Xmx128m -Xmn16m -XX:+UseParallelGC, since other collectors have polls in counted loops.
 * Usage: Ttsp [SECONDS [MILLISECONDS BETWEEN AUDITS [MILLIONS OF STEPS IN EACH]]]
 */
public class Ttsp {
    static volatile Object sink;
    static volatile long result;

    public static void main(String[] args) throws InterruptedException {
        long seconds = argument(args, 0, 28), rest = argument(args, 1, 2000);
        int steps = argument(args, 2, 200) * 1_000_000;
        for (int i = 0; i < 30_000; i++) result = checksum(1000);
        repeat("audit", rest, () -> result = checksum(steps));
        repeat("indexer", 6, () -> result = reindex());
        for (int i = 0; i < 2; i++) repeat("http-exec-" + i, 1, Ttsp::handle);
        System.out.println("ready");
        Thread.sleep(1000 * seconds);
    }

    static long checksum(int steps) {
        long hash = 1;
        for (int i = 0; i < steps; i++) hash = hash * 31 + (hash >>> 7 ^ i);
        return hash;
    }

    static long reindex() {
        long hash = 1;
        for (long end = System.nanoTime() + 3_000_000; System.nanoTime() < end; )
            for (int i = 0; i < 1000; i++) hash = hash * 33 + (hash >>> 5);
        return hash;
    }

    static void handle() {
        for (int i = 0; i < 100; i++) sink = new byte[1000];
    }

    static int argument(String[] args, int index, int fallback) {
        return index < args.length ? Integer.parseInt(args[index]) : fallback;
    }

    static void repeat(String name, long restMillis, Runnable work) {
        Thread thread = new Thread(() -> {
            for (;;) {
                work.run();
                LockSupport.parkNanos(restMillis * 1_000_000);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }
}
