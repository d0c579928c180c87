import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/**
 * Virtual threads that yield deep in a recursion, so that the JVM thaws their frames a few at a time. They take two paths in
 * turn, which have the same frames in the middle and leaves of their own, and they keep the collector busy. With "pinned",
 * they instead wait for good after a yield: in a monitor, and in a class initialiser.
 * Usage: Thaws SECONDS [pinned], on JDK 21 or later
 */
public class Thaws {
    static final Object MONITOR = new Object();
    static volatile Object garbage;
    static volatile long sink;
    static volatile boolean stays;

    public static void main(String[] args) throws Exception {
        ExecutorService threads =
                (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        if (args.length > 1) {
            for (int i = 0; i < 2000; i++) holdMonitor(); // so that it is compiled
            stays = true;
            threads.execute(() -> beforeYield(Thaws::holdMonitor));
            threads.execute(() -> beforeYield(() -> new Unready()));
        } else {
            for (int i = 0; i < 3; i++) threads.execute(Thaws::alternate);
        }
        Thread.sleep(200);
        System.out.println("ready");
        Thread.sleep(1000 * Long.parseLong(args[0]));
    }

    static void alternate() {
        for (;;) {
            left();
            right();
        }
    }

    static void left() { descend(40, true, 1, 2, 3, 4, 5, 6, 7); }

    static void right() { descend(40, false, 1, 2, 3, 4, 5, 6, 7); }

    /** Some of the arguments go on the stack, and the frames are too large to be thawed all at once. */
    static void descend(int depth, boolean isLeft, long a, long b, long c, long d, long e, long f, long g) {
        if (depth > 0) descend(depth - 1, isLeft, b, c, d, e, f, g, a);
        else bottom(isLeft);
        if (depth == 20) halfway(isLeft);
        sink = a + b + c + d + e + f + g;
    }

    static void bottom(boolean isLeft) {
        Thread.yield();
        if (isLeft) leftWork(); else rightWork();
    }

    static void halfway(boolean isLeft) {
        if (isLeft) leftWork(); else rightWork();
        Thread.yield();
    }

    static void leftWork() { work(); }

    static void rightWork() { work(); }

    static void work() {
        garbage = new byte[8192];
        for (int i = 0; i < 2000; i++) sink = i;
    }

    static void beforeYield(Runnable task) { afterYield(40, task); }

    static void afterYield(int depth, Runnable task) {
        if (depth > 0) afterYield(depth - 1, task);
        Thread.yield();
        task.run();
    }

    static void holdMonitor() {
        synchronized (MONITOR) { stay(); }
    }

    static void stay() {
        while (stays) LockSupport.park();
    }

    static class Unready {
        static { stay(); }
    }
}
