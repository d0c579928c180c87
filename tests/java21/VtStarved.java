import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Both carriers are pinned by waits for a lock, and the virtual thread "starved" needs a carrier to release it. Run it
 * with two carriers. Usage: VtStarved owner|successor SECONDS
 *
 * <p>With "owner", that thread holds the lock. With "successor", the lock is free and that thread is next in line.
 */
public class VtStarved {
    static final ReentrantLock LOCK = new ReentrantLock();

    // A class's initialiser pins its thread on every JDK.
    static class First {
        static { LOCK.lock(); }
    }

    static class Second {
        static { LOCK.lock(); }
    }

    public static void main(String[] args) throws Exception {
        boolean isOwner = args[0].equals("owner");
        if (!isOwner) LOCK.lock();
        Thread starved = start("starved", () -> {
            LOCK.lock();
            LockSupport.park();
            LOCK.unlock();
        });
        start("pinned-1", First::new);
        start("pinned-2", Second::new);
        if (isOwner) LockSupport.unpark(starved);
        else LOCK.unlock();
        System.out.println("ready");
        Thread.sleep(1000L * Integer.parseInt(args[1]));
    }

    static Thread start(String name, Runnable task) throws InterruptedException {
        Thread thread = Thread.ofVirtual().name(name).start(task);
        while (thread.getState() != Thread.State.WAITING) Thread.sleep(10);
        return thread;
    }
}
