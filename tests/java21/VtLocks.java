import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Locks between virtual and platform threads. It needs four carriers. Usage: VtLocks SECONDS
 *
 * <p>"virtual" holds a monitor and "platform" a ReentrantLock, and each waits for the other's. "patient" and
 * "impatient" would deadlock too, but one wait has a time limit. The platform thread "bystander" waits for the lock of
 * "patient". "turn-0" and "turn-1" take turns with one lock, and "spinner" runs for ever, below frames that have been
 * on the heap.
 */
public class VtLocks {
    static class Ledger {}

    static final Ledger LEDGER = new Ledger();
    static final ReentrantLock LOCK = new ReentrantLock(), FIRST = new ReentrantLock(), SECOND = new ReentrantLock();
    static final ReentrantLock TURN = new ReentrantLock(true);
    static final CountDownLatch HELD = new CountDownLatch(4);
    static volatile long sink;

    public static void main(String[] args) throws Exception {
        Thread[] waiters = {
            Thread.ofVirtual().name("virtual").start(() -> {
                synchronized (LEDGER) {
                    meet();
                    LOCK.lock();
                }
            }),
            Thread.ofPlatform().daemon().name("platform").start(() -> {
                LOCK.lock();
                meet();
                synchronized (LEDGER) {
                    sink++;
                }
            }),
            Thread.ofVirtual().name("patient").start(() -> {
                FIRST.lock();
                meet();
                SECOND.lock();
            }),
            Thread.ofVirtual().name("impatient").start(VtLocks::tryFirst),
        };
        while (!LOCK.hasQueuedThreads() || !FIRST.hasQueuedThreads() || !SECOND.hasQueuedThreads()
                || waiters[1].getState() != Thread.State.BLOCKED) Thread.sleep(10);
        Thread bystander = Thread.ofPlatform().daemon().name("bystander").start(FIRST::lock);
        while (!FIRST.hasQueuedThread(bystander)) Thread.sleep(10);
        for (int i = 0; i < 2; i++) Thread.ofVirtual().name("turn-" + i).start(VtLocks::takeTurns);
        Thread.ofVirtual().name("spinner").start(VtLocks::spin);
        Thread.sleep(100);
        System.out.println("ready");
        Thread.sleep(1000L * Integer.parseInt(args[0]));
    }

    static void meet() {
        HELD.countDown();
        while (HELD.getCount() > 0) LockSupport.parkNanos(1_000_000);
    }

    static void tryFirst() {
        SECOND.lock();
        meet();
        try {
            FIRST.tryLock(1, java.util.concurrent.TimeUnit.DAYS);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void takeTurns() {
        for (;;) {
            TURN.lock();
            LockSupport.parkNanos(50_000);
            TURN.unlock();
        }
    }

    static void spin() {
        LockSupport.parkNanos(1_000_000);
        for (;;) sink++;
    }
}
