import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;

/**
 * Each way to wait, in a thread named after it. Only "reader", "stamped", "class", "array" and "notified" are contention;
 * the last from when the file "notify" exists, although it never runs. Usage: Locks SECONDS
 */
public class Locks {
    interface Wait { void run() throws Exception; }

    static final class Mailbox {}

    public static void main(String[] args) throws Exception {
        ReentrantReadWriteLock shared = new ReentrantReadWriteLock();
        StampedLock stamped = new StampedLock();
        ReentrantLock lock = new ReentrantLock();
        Condition never = lock.newCondition();
        Mailbox mailbox = new Mailbox();
        int[] counts = new int[1];
        start("counter", () -> { synchronized (counts) { new CountDownLatch(1).await(); } });
        shared.writeLock().lock();
        stamped.writeLock();
        synchronized (Locks.class) {
            start("reader", () -> shared.readLock().lock());
            start("stamped", stamped::writeLock);
            start("class", Locks::enter);
            start("array", () -> { synchronized (counts) { counts[0]++; } });
            start("condition", () -> { lock.lock(); never.await(); });
            start("latch", () -> new CountDownLatch(1).await());
            start("permit", () -> new Semaphore(0).acquire());
            start("notified", () -> { synchronized (mailbox) { mailbox.wait(); } });
            System.out.println("ready");
            while (!new java.io.File("notify").exists()) Thread.sleep(10);
            synchronized (mailbox) {
                mailbox.notify();
                Thread.sleep(Long.parseLong(args[0]) * 1000);
                System.exit(0);
            }
        }
    }

    static synchronized void enter() {}

    static void start(String name, Wait wait) throws Exception {
        Thread thread = new Thread(() -> {
            try { wait.run(); } catch (Exception e) { throw new IllegalStateException(e); }
        }, name);
        thread.start();
        while (thread.getState() == Thread.State.RUNNABLE) Thread.sleep(1);
    }
}
