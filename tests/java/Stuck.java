import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Threads that wait in every way, some of them in compiled and inlined code, and two that are deadlocked.
 * Usage: Stuck SECONDS IDLE_THREADS [spin | garbage]. With "spin", one more thread runs a loop that has no safepoint
 * under the serial collector. With "garbage", the main thread keeps the collector moving objects.
 */
public class Stuck {
    static final class Left {}
    static final class Mailbox {}

    static final Left LEFT = new Left();
    static final ReentrantLock RIGHT = new ReentrantLock();
    static final Mailbox MAILBOX = new Mailbox();
    static final Object[] KEPT = new Object[20_000];
    static volatile long sink;

    interface Work { void run() throws Exception; }

    public static void main(String[] args) throws Exception {
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
        String mode = args.length > 2 ? args[2] : "";
        for (int i = 0; i < Integer.parseInt(args[1]); i++) {
            start("idle-worker-of-the-pool-" + i, () -> { for (;;) LockSupport.park(); });
            for (int j = 0; j < 20; j++) garbage(i * 20 + j);
        }
        CountDownLatch both = new CountDownLatch(2);
        await(Thread.State.WAITING, start("holds-left", () -> { synchronized (LEFT) { meet(both); RIGHT.lock(); } }));
        await(Thread.State.BLOCKED, start("holds-right", () -> { RIGHT.lock(); meet(both); synchronized (LEFT) { sink++; } }));
        while (!RIGHT.hasQueuedThreads()) Thread.sleep(1);
        Thread notified = await(Thread.State.WAITING, start("notified", () -> { synchronized (MAILBOX) { MAILBOX.wait(); } }));
        await(Thread.State.TIMED_WAITING, start("notifier", () -> { synchronized (MAILBOX) { MAILBOX.notify(); hold(); } }));
        await(Thread.State.BLOCKED, notified);
        await(Thread.State.BLOCKED, start("wants-class", Stuck::hold));

        for (int i = 0; i < 30_000; i++) outer(new Object());
        await(Thread.State.BLOCKED, start("compiled", () -> outer(LEFT)));
        if (mode.equals("spin")) {
            for (int i = 0; i < 3_000; i++) spin(30);
            start("spinner", () -> spin(Integer.MAX_VALUE));
            Thread.sleep(100);
        }
        System.out.println("ready");
        for (int i = 0; System.nanoTime() < end; i++) {
            if (mode.equals("garbage")) garbage(i);
            else Thread.sleep((end - System.nanoTime()) / 1_000_000 + 1);
        }
    }

    static Thread start(String name, Work work) {
        Thread thread = new Thread(null, () -> {
            try { work.run(); } catch (Exception e) { throw new IllegalStateException(e); }
        }, name, 1 << 18);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static Thread await(Thread.State state, Thread thread) throws InterruptedException {
        while (thread.getState() != state) Thread.sleep(1);
        return thread;
    }

    static void meet(CountDownLatch both) throws InterruptedException {
        both.countDown();
        both.await();
    }

    static synchronized void hold() throws InterruptedException { Thread.sleep(Integer.MAX_VALUE); }
    static void garbage(int i) { KEPT[(i * 7 & Integer.MAX_VALUE) % KEPT.length] = i % 2 == 0 ? new byte[700] : "decoy-" + i; }

    static void outer(Object lock) {
        sink++;
        middle(lock);
    }

    static void middle(Object lock) {
        inner(lock);
        sink++;
    }

    static void inner(Object lock) {
        synchronized (lock) {
            sink++;
        }
    }

    static void spin(int count) {
        long sum = 1;
        for (int i = 0; i < count; i++)
            for (int j = 0; j < count; j++) sum = sum * 31 + (i ^ j);
        sink = sum;
    }
}
