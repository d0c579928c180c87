import java.io.File;
import java.lang.management.ManagementFactory;
import java.util.concurrent.locks.LockSupport;

/**
 * Allocates known amounts once the file "go" exists: in a pool, in one thread that has rested so far, and in threads
 * that end at once. It then prints what the JVM itself says, as lines of "NAME NUMBER", and rests.
 */
public class Gauges {
    static volatile Object sink;
    static volatile boolean going;
    static volatile long ofEnded;
    static final com.sun.management.ThreadMXBean THREADS =
        (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();

    public static void main(String[] args) throws InterruptedException {
        Thread[] threads = {allocator("steady-1", 12), allocator("steady-2", 18), allocator("burst", 90)};
        File go = new File("go");
        System.out.println("ready");
        while (!go.exists()) Thread.sleep(50);
        long[] before = new long[threads.length];
        for (int i = 0; i < threads.length; i++) before[i] = bytesOf(threads[i]);
        going = true;
        for (Thread thread : threads) LockSupport.unpark(thread);
        for (Thread thread : threads) while (thread.getState() != Thread.State.TIMED_WAITING) Thread.sleep(10);
        for (int i = 0; i < 10; i++) {
            Thread brief = new Thread(() -> {
                allocate(4);
                ofEnded += bytesOf(Thread.currentThread());
            });
            brief.start();
            brief.join();
        }
        long steady = bytesOf(threads[0]) - before[0] + bytesOf(threads[1]) - before[1];
        long burst = bytesOf(threads[2]) - before[2];
        System.out.printf("steady %d%nburst %d%nall %d%n", steady, burst, steady + burst + ofEnded);
        for (Runtime runtime = Runtime.getRuntime(); ; Thread.sleep(100))
            System.out.println("heap " + (runtime.totalMemory() - runtime.freeMemory()));
    }

    static long bytesOf(Thread thread) {
        return THREADS.getThreadAllocatedBytes(thread.getId());
    }

    static Thread allocator(String name, int megabytes) {
        Thread thread = new Thread(() -> {
            while (!going) LockSupport.park();
            allocate(megabytes);
            while (true) LockSupport.parkNanos(Long.MAX_VALUE);
        }, name);
        thread.start();
        return thread;
    }

    static void allocate(int megabytes) {
        for (int i = 0; i < 1000 * megabytes; i++) sink = new byte[1000];
    }
}
