import java.util.Random;
import java.util.concurrent.locks.LockSupport;

/**
 * A worker that is named after its task, as many servers do. export() runs only under the name PREFIX + "export", and
 * search() only under PREFIX + "search". Each task computes, allocates, sleeps, and waits for a lock.
 * Usage: Renaming SECONDS TASK_MICROSECONDS PREFIX [other]. With "other", it is another thread that sets the names.
 */
public class Renaming {
    static final Object LOCK = new Object();
    static volatile Object sink;
    static volatile String wanted;
    static long nanos;

    static void export() { task(); }
    static void search() { task(); }

    static void task() {
        for (long end = System.nanoTime() + nanos / 2; System.nanoTime() < end;) sink = new long[64];
        LockSupport.parkNanos(nanos / 4);
        synchronized (LOCK) {
            sink = null;
        }
    }

    public static void main(String[] args) throws Exception {
        nanos = Long.parseLong(args[1]) * 1000;
        String export = args[2] + "export", search = args[2] + "search";
        boolean namesItself = args.length < 4;
        Thread worker = start(() -> {
            for (Random random = new Random();;) {
                boolean exports = random.nextInt(4) == 0;
                String name = exports ? export : search;
                if (namesItself) Thread.currentThread().setName(name);
                for (wanted = name; Thread.currentThread().getName() != name;) LockSupport.parkNanos(50_000);
                if (exports) export();
                else search();
            }
        });
        start(() -> {
            for (;; LockSupport.parkNanos(nanos / 4)) {
                synchronized (LOCK) {
                    LockSupport.parkNanos(nanos / 2);
                }
            }
        });
        Thread.sleep(300);
        System.out.println("ready");
        for (long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L; System.nanoTime() < end;) {
            if (!namesItself) worker.setName(wanted);
            LockSupport.parkNanos(namesItself ? 100_000_000 : 200_000);
        }
    }

    static Thread start(Runnable work) {
        Thread thread = new Thread(work);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
