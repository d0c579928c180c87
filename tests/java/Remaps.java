import java.lang.reflect.Field;

/**
 * Maps and unmaps memory every 100 microseconds or so, for which the kernel needs the lock on the process's mappings. Every 50 ms it
 * prints the longest time that this took, in microseconds.
 * Usage: Remaps SECONDS
 */
public class Remaps {
    /** glibc serves a block of this size with mmap, whatever its threshold has grown to. */
    static final long SIZE = 128 << 20;

    public static void main(String[] args) throws Exception {
        Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        sun.misc.Unsafe unsafe = (sun.misc.Unsafe) field.get(null);
        System.out.println("ready");
        for (long end = System.nanoTime() + 1_000_000_000L * Integer.parseInt(args[0]); System.nanoTime() < end; ) {
            long longest = 0;
            for (long report = System.nanoTime() + 50_000_000, start; (start = System.nanoTime()) < report; ) {
                unsafe.freeMemory(unsafe.allocateMemory(SIZE));
                longest = Math.max(longest, System.nanoTime() - start);
                java.util.concurrent.locks.LockSupport.parkNanos(50_000);
            }
            System.out.println(longest / 1000);
        }
    }
}
