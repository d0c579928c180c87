import java.util.concurrent.locks.LockSupport;

/**
 * Threads whose names the kernel cannot hold. Each runs a method that no other does. Meanwhile the main thread
 * makes garbage, and the threads get new copies of their names, so that a collector keeps moving them.
 * Usage: Named SECONDS [churn]. With "churn" there are only threads that live for 10 ms each.
 */
public class Named {
    static volatile double sink = 3;
    static final Object[] KEPT = new Object[20_000];

    public static void main(String[] args) throws Exception {
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
        if (args.length > 1) {
            System.out.println("ready");
            for (int i = 0; System.nanoTime() < end; i++)
                (i % 2 == 0 ? start("short-lived-request-even", Named::even) : start("short-lived-request-odd", Named::odd)).join();
            return;
        }
        repeat("order-service-worker-api", Named::api);
        repeat("order-service-worker-batch", Named::batch);
        repeat("", Named::empty);
        repeat("caf\u00e9 \u4e16\u754c \ud83d\ude00 a;b\n\u001b[31m<i>", Named::odd);
        repeat(new String(new char[5000]).replace("\0", "long"), Named::even);
        start("renamed", () -> {
            for (;;) {
                Thread.currentThread().setName("order-service-worker-before");
                for (int i = 0; i < 30; i++) { before(); rest(); }
                Thread.currentThread().setName("order-service-worker-after");
                for (int i = 0; i < 30; i++) { after(); rest(); }
            }
        });
        System.out.println("ready");
        for (int i = 0; System.nanoTime() < end; i++) {
            garbage(i);
            if (i % 2000 == 0) LockSupport.parkNanos(4_000_000);
        }
    }

    static Thread start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void repeat(String name, Runnable work) {
        start(name, () -> {
            for (int i = 0; ; i++) {
                if (i % 20 == 0) Thread.currentThread().setName(new String(name.toCharArray()));
                work.run();
                rest();
            }
        });
    }

    static void garbage(int i) { KEPT[(i * 7 & Integer.MAX_VALUE) % KEPT.length] = i % 2 == 0 ? new byte[700] : "decoy-" + i; }
    static void rest() { LockSupport.parkNanos(12_000_000); }
    static void api() { burn(2); }
    static void batch() { burn(2); }
    static void empty() { burn(2); }
    static void before() { burn(3); }
    static void after() { burn(3); }
    static void even() { burn(Thread.currentThread().getName().startsWith("short") ? 10 : 2); }
    static void odd() { burn(Thread.currentThread().getName().startsWith("short") ? 10 : 2); }

    static void burn(long millis) {
        for (long end = System.nanoTime() + millis * 1_000_000; System.nanoTime() < end; )
            for (int i = 0; i < 500; i++) sink = 7.25 / sink + 1.5;
    }
}
