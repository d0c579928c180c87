import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/**
 * Stalls that are the collector's pauses. The thread "catalog-refresh" causes them: reloadCatalog() builds 90 MB of small
 * objects that live long, which young collections must copy. The requests, in handle(), are innocent.
 * Run it with -Xmx512m -XX:+UseG1GC.
 * Usage: GcSpikes [SECONDS [MILLISECONDS BETWEEN RELOADS [THOUSANDS OF ENTRIES]]]
 */
public class GcSpikes {
    static volatile Object catalog, sink;

    public static void main(String[] args) throws InterruptedException {
        long seconds = argument(args, 0, 28), rest = argument(args, 1, 3000);
        int entries = argument(args, 2, 1000) * 1000;
        repeat("catalog-refresh", rest, () -> reloadCatalog(entries));
        for (int i = 0; i < 2; i++) repeat("http-exec-" + i, 1, GcSpikes::handle);
        System.out.println("ready");
        Thread.sleep(1000 * seconds);
    }

    static void reloadCatalog(int entries) {
        Map<Integer, long[]> fresh = new HashMap<>();
        for (int i = 0; i < entries; i++) fresh.put(i, new long[3]);
        catalog = fresh;
    }

    static void handle() {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < 8000; i++) text.append(i);
        sink = text.toString();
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
