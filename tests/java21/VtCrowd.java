import java.lang.reflect.Method;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.LockSupport;

/**
 * COUNT virtual threads that wait for ever. Thread N is "crowd-N", and by N % 4 it waits in parks, sleeps, acquires or
 * awaits, below N % 7 + 1 calls of descend.
 * Usage: VtCrowd COUNT SECONDS [HOME [garbage]]
 *
 * <p>HOME is where they are started: direct, executor, executors (one for every four threads), scopes (four threads in
 * each StructuredTaskScope, whose owners are further virtual threads, "owner-N"; it needs --enable-preview), or mixed
 * (direct, executor and executors in turn), which is the default.
 *
 * <p>With garbage, one platform thread keeps the collector busy, and further virtual threads, "brief", come and go.
 */
public class VtCrowd {
    static final Semaphore NO_PERMITS = new Semaphore(0);
    static final CountDownLatch NEVER = new CountDownLatch(1);
    static final ThreadFactory FACTORY = Thread.ofVirtual().factory();
    static CountDownLatch started;
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        int count = Integer.parseInt(args[0]);
        String home = args.length > 2 ? args[2] : "mixed";
        started = new CountDownLatch(count);
        ExecutorService shared = Executors.newThreadPerTaskExecutor(FACTORY);
        for (int first = 0; first < count; first += 4) {
            int from = first, to = Math.min(count, first + 4);
            switch (home.equals("mixed") ? new String[] {"direct", "executor", "executors"}[first / 4 % 3] : home) {
                case "direct" -> start(Thread::startVirtualThread, from, to);
                case "executor" -> start(shared, from, to);
                case "executors" -> start(Executors.newThreadPerTaskExecutor(FACTORY), from, to);
                default -> Thread.ofVirtual().name("owner-" + first / 4).start(() -> own(from, to));
            }
        }
        started.await();
        Thread.sleep(100);
        if (args.length > 3) Thread.ofPlatform().daemon().name("litter").start(() -> litter(shared));
        System.out.println("ready");
        Thread.sleep(1000L * Integer.parseInt(args[1]));
    }

    static void start(java.util.concurrent.Executor executor, int from, int to) {
        for (int i = from; i < to; i++) {
            int number = i;
            executor.execute(() -> live(number));
        }
    }

    /** By reflection, as the class has changed between JDKs. */
    static void own(int from, int to) {
        try {
            Class<?> type = Class.forName("java.util.concurrent.StructuredTaskScope");
            Object scope = type.isInterface() ? type.getMethod("open").invoke(null) : type.getConstructor().newInstance();
            Method fork = type.getMethod("fork", Callable.class);
            for (int i = from; i < to; i++) {
                int number = i;
                fork.invoke(scope, Executors.callable(() -> live(number)));
            }
            type.getMethod("join").invoke(scope);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    static void litter(ExecutorService shared) {
        Object[] kept = new Object[4096];
        Semaphore brief = new Semaphore(64);
        for (int i = 0;; i++) {
            sink = kept[i & 4095] = new byte[1024];
            if (i % 512 == 0 && brief.tryAcquire()) {
                shared.execute(() -> {
                    Thread.currentThread().setName("brief");
                    LockSupport.parkNanos(1_000_000);
                    brief.release();
                });
            }
        }
    }

    static void live(int number) {
        Thread.currentThread().setName("crowd-" + number);
        try {
            descend(number % 7, number % 4);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void descend(int depth, int kind) throws InterruptedException {
        if (depth > 0) {
            descend(depth - 1, kind);
            return;
        }
        started.countDown();
        switch (kind) {
            case 0 -> parks();
            case 1 -> sleeps();
            case 2 -> acquires();
            default -> awaits();
        }
    }

    static void parks() {
        for (;;) LockSupport.park();
    }

    static void sleeps() throws InterruptedException {
        Thread.sleep(86_400_000);
    }

    static void acquires() throws InterruptedException {
        NO_PERMITS.acquire();
    }

    static void awaits() throws InterruptedException {
        NEVER.await();
    }
}
