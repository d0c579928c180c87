import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * One virtual thread for each kind of wait and of owner. Its name tells which.
 * Usage: VtKinds SECONDS [garbage], with --enable-preview
 */
public class VtKinds {
    interface Action {
        void run() throws Exception;
    }

    static class Ledger {}

    static class Slow {
        static {
            rest();
        }
    }

    public static void main(String[] args) throws Exception {
        System.setProperty("jdk.virtualThreadScheduler.parallelism", "16");
        start("parked", VtKinds::rest);
        start("sleeping", () -> Thread.sleep(86_400_000));
        start("", () -> new CountDownLatch(1).await());
        locks();
        conditions();
        monitors();
        start("initialiser", Slow::new);
        start("class-waiter", Slow::new);
        settle(Thread.ofPlatform().daemon().name("scope-owner").start(() -> {
            VtCrowd.started = new CountDownLatch(2);
            VtCrowd.own(0, 2);
        }));
        VtCrowd.started.await();
        if (args.length > 1)
            Thread.ofPlatform().daemon().start(() -> VtCrowd.litter(Executors.newVirtualThreadPerTaskExecutor()));
        Thread.sleep(100);
        System.out.println("ready");
        Thread.sleep(1000L * Integer.parseInt(args[0]));
    }

    static void locks() throws Exception {
        ReentrantLock ofVirtual = new ReentrantLock(), ofMain = new ReentrantLock();
        ofMain.lock();
        start("lock-holder", () -> {
            ofVirtual.lock();
            rest();
        });
        start("lock-waiter", ofVirtual::lock);
        start("main-lock-waiter", ofMain::lock);
        settle(Thread.ofPlatform().daemon().name("platform-lock-waiter").start(ofVirtual::lock));
    }

    static void conditions() throws Exception {
        ReentrantLock lock = new ReentrantLock();
        Condition condition = lock.newCondition();
        Action await = () -> {
            lock.lock();
            condition.await();
        };
        start("signalled", await);
        start("unsignalled", await);
        start("signaller", () -> {
            lock.lock();
            condition.signal();
            rest();
        });
    }

    static void monitors() throws Exception {
        Ledger held = new Ledger(), awaited = new Ledger(), notified = new Ledger();
        start("monitor-holder", () -> inside(held, VtKinds::rest));
        start("monitor-waiter", () -> inside(held, VtKinds::rest));
        settle(Thread.ofPlatform().daemon().name("platform-monitor-waiter").start(() -> inside(held, VtKinds::rest)));
        start("object-waiter", () -> inside(awaited, () -> awaited.wait(86_400_000)));
        start("notified", () -> inside(notified, notified::wait));
        start("notifier", () -> inside(notified, () -> {
            notified.notify();
            rest();
        }));
    }

    static void inside(Object monitor, Action action) {
        synchronized (monitor) {
            perform(action);
        }
    }

    static void rest() {
        for (;;) LockSupport.park();
    }

    static void perform(Action action) {
        try {
            action.run();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    static void start(String name, Action action) throws InterruptedException {
        settle(Thread.ofVirtual().name(name).start(() -> perform(action)));
    }

    /** One that waits for a class stays RUNNABLE. */
    static void settle(Thread thread) throws InterruptedException {
        int patience = thread.getName().equals("class-waiter") ? 50 : 30_000;
        for (int i = 0; i < patience && thread.getState() == Thread.State.RUNNABLE; i++) Thread.sleep(1);
    }
}
