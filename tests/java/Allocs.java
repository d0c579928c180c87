import java.lang.management.ManagementFactory;

/**
 * Known allocation. small() makes 75% of the bytes, as long[6] of 64 bytes, and is inlined. large() makes 25%, as
 * byte[] too big for a TLAB. Once compiled, scalar() makes none, because its object never escapes.
 * Usage: Allocs SECONDS [FILE]
 * With FILE, it begins when that exists, and makes 5 GB (-Drounds=150) more. It ends with the JVM's own count.
 */
public class Allocs {
    static final int LARGE = 8 << 20;
    static volatile Object kept;
    static long sum;

    public static void main(String[] args) throws InterruptedException {
        for (int i = 0; i < 30; i++) round();
        allocated();
        System.out.println("ready");
        for (int i = 0; i < 6000 && args.length > 1 && !new java.io.File(args[1]).exists(); i++) Thread.sleep(10);
        long before = allocated();
        for (int i = 0; i < Integer.getInteger("rounds", 150) && args.length > 1; i++) round();
        for (long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L; System.nanoTime() < end; ) round();
        System.out.println("allocated " + (allocated() - before));
    }

    static long allocated() {
        com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        return threads.getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    static void round() {
        for (int i = 0; i < 3 * LARGE / 64; i++) {
            small();
            sum += scalar(i);
        }
        large();
    }

    static void small() { kept = new long[6]; }
    static void large() { kept = new byte[LARGE]; }

    static int scalar(int i) {
        int[] pair = { i, i + 1 };
        return pair[0] * pair[1];
    }
}
