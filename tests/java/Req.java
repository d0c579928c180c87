import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A thread for each request, named "req", beside one pooled thread, named "bg".
 * Usage: Req MODE AMOUNT CONCURRENCY
 *   cpu    request() computes for about AMOUNT microseconds, and background() for about one millisecond in five.
 *   wall   backend() and pooled() sleep for AMOUNT milliseconds.
 *   lock   locked() waits for a lock, and holds it for AMOUNT milliseconds.
 *   alloc  allocReq() makes AMOUNT KiB of byte[], the first quarter in parse() and the rest in render().
 *          allocBg() makes 512 KiB of long[] each millisecond.
 * It says "ready", begins when the file "go" exists, and runs for 5 seconds (-Dsecs=5). Its TRUTH line has the sums of the
 * requests ("short") and of the pooled thread ("long"), in milliseconds or bytes.
 */
public class Req {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static final Object LOCK = new Object();
    static final AtomicLong shortSum = new AtomicLong(), longSum = new AtomicLong();
    static volatile long sink;
    static volatile Object kept;

    public static void main(String[] args) throws Exception {
        String mode = args[0];
        long amount = Long.parseLong(args[1]), requests = 0;
        int concurrency = Integer.parseInt(args[2]);
        for (int i = 0; i < 300; i++) burn(100000);
        Files.write(Paths.get("ready"), new byte[0]);
        System.out.println("ready");
        for (int i = 0; i < 6000 && !Files.exists(Paths.get("go")); i++) nap(20);

        long end = System.nanoTime() + (long) (Double.parseDouble(System.getProperty("secs", "5")) * 1e9);
        Thread pooled = new Thread(() -> {
            while (System.nanoTime() < end) workInPool(mode, amount);
        }, "bg");
        pooled.start();
        Semaphore slots = new Semaphore(concurrency);
        for (; System.nanoTime() < end; requests++) {
            slots.acquire();
            new Thread(() -> {
                serve(mode, amount);
                slots.release();
            }, "req").start();
        }
        slots.acquire(concurrency);
        pooled.join();
        long unit = mode.equals("alloc") ? 1 : 1000000;
        System.out.println("TRUTH requests=" + requests + " short=" + shortSum.get() / unit + " long=" + longSum.get() / unit);
        nap(400);
    }

    static void serve(String mode, long amount) {
        if (mode.equals("cpu")) request(amount);
        else if (mode.equals("wall")) backend(amount);
        else if (mode.equals("lock")) locked(amount);
        else allocReq(amount);
    }

    static void workInPool(String mode, long amount) {
        if (mode.equals("cpu")) {
            background();
            nap(4);
        } else if (mode.equals("wall")) {
            pooled(amount);
        } else if (mode.equals("lock")) {
            nap(50);
        } else {
            allocBg(512);
            nap(1);
        }
    }

    static void request(long microseconds) {
        long start = THREADS.getCurrentThreadCpuTime();
        burn(microseconds * 500);
        shortSum.addAndGet(THREADS.getCurrentThreadCpuTime() - start);
    }

    static void background() {
        long start = THREADS.getCurrentThreadCpuTime();
        burn(500000);
        longSum.addAndGet(THREADS.getCurrentThreadCpuTime() - start);
    }

    static void backend(long milliseconds) {
        long start = System.nanoTime();
        nap(milliseconds);
        shortSum.addAndGet(System.nanoTime() - start);
    }

    static void pooled(long milliseconds) {
        long start = System.nanoTime();
        nap(milliseconds);
        longSum.addAndGet(System.nanoTime() - start);
    }

    static void locked(long milliseconds) {
        long start = System.nanoTime();
        synchronized (LOCK) {
            shortSum.addAndGet(System.nanoTime() - start);
            nap(milliseconds);
        }
    }

    static void allocReq(long kibibytes) {
        parse(kibibytes / 4);
        render(kibibytes - kibibytes / 4);
        shortSum.addAndGet(kibibytes * 1024);
    }

    // With its header, each of these arrays takes 1 KiB.
    static void parse(long kibibytes) {
        for (int i = 0; i < kibibytes; i++) kept = new byte[1008];
    }

    static void render(long kibibytes) {
        for (int i = 0; i < kibibytes; i++) kept = new byte[1008];
    }

    static void allocBg(long kibibytes) {
        for (int i = 0; i < kibibytes; i++) kept = new long[126];
        longSum.addAndGet(kibibytes * 1024);
    }

    static void burn(long steps) {
        long x = sink | 1;
        for (long i = 0; i < steps; i++) x = x * 6364136223846793005L + (x >>> 7);
        sink = x;
    }

    static void nap(long milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
