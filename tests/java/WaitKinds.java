import java.io.*;
import java.net.*;
import java.nio.*;
import java.nio.channels.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/**
 * WaitKinds SECONDS [gc]: a thread for each kind of wait, whose name begins with that kind. A thread "lock-X" waits for
 * "holds-X". With gc, the JVM is in a collector's pause most of the time.
 */
public class WaitKinds {
    interface Body {
        void run() throws Exception;
    }

    static class Stock {}

    static class Busy {}

    static class Prices {
        static int value;

        static {
            meet();
            value = Rates.value + 1;
        }
    }

    static class Rates {
        static int value;

        static {
            meet();
            value = Prices.value + 1;
        }
    }

    static final CyclicBarrier initialisers = new CyclicBarrier(2);
    static volatile Object kept;
    static volatile long count;

    static void meet() {
        try {
            initialisers.await();
        } catch (InterruptedException | BrokenBarrierException e) {
            throw new IllegalStateException(e);
        }
    }

    static Thread start(String name, Body body) {
        Thread thread = new Thread(() -> {
            try {
                while (true) body.run();
            } catch (Exception e) {
                e.printStackTrace();
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void startAndSettle(String name, Body body) throws InterruptedException {
        Thread thread = start(name, body);
        while (thread.getState() == Thread.State.RUNNABLE) Thread.sleep(1);
    }

    static void keep() throws InterruptedException {
        Thread.sleep(Long.MAX_VALUE);
    }

    static void compute() {
        while (true) count++;
    }

    static void handle(Body body) throws Exception {
        query(body);
    }

    static void query(Body body) throws Exception {
        body.run();
    }

    static void startLocks(boolean collects) throws Exception {
        Stock stock = new Stock();
        startAndSettle("holds-monitor", () -> { synchronized (stock) { keep(); } });
        startAndSettle("lock-monitor", () -> { synchronized (stock) { count++; } });
        Lock ledger = new ReentrantLock();
        startAndSettle("holds-ledger", () -> { ledger.lock(); keep(); });
        startAndSettle("lock-ledger", ledger::lock);

        // The file `signal` has these two move to their lock's queue, without running.
        Lock lock = new ReentrantLock();
        Condition condition = lock.newCondition();
        Object mailbox = new Object();
        startAndSettle("lock-signalled", () -> { lock.lock(); handle(condition::await); });
        startAndSettle("lock-notified", () -> { synchronized (mailbox) { handle(mailbox::wait); } });
        start("holds-signalled", () -> { awaitSignal(); lock.lock(); condition.signal(); keep(); });
        start("holds-notified", () -> { awaitSignal(); synchronized (mailbox) { mailbox.notify(); keep(); } });

        start("lock-prices", () -> count = Prices.value);
        start("lock-rates", () -> count = Rates.value);
        if (collects) return;
        Busy busy = new Busy();
        CountDownLatch held = new CountDownLatch(1);
        start("holds-busy", () -> { synchronized (busy) { held.countDown(); compute(); } });
        held.await();
        startAndSettle("lock-busy", () -> { synchronized (busy) { count++; } });
    }

    static void awaitSignal() throws InterruptedException {
        while (!new File("signal").exists()) Thread.sleep(20);
    }

    static void startTransfers() throws Exception {
        InetAddress local = InetAddress.getLoopbackAddress();
        ServerSocket silent = new ServerSocket(0, 50, local), server = new ServerSocket(0, 50, local), timed = new ServerSocket(0, 50, local);
        Socket plain = new Socket(local, silent.getLocalPort()), patient = new Socket(local, silent.getLocalPort());
        SocketChannel channel = SocketChannel.open(silent.getLocalSocketAddress());
        kept = silent;
        patient.setSoTimeout(1_000_000);
        timed.setSoTimeout(1_000_000);
        start("network-read", () -> plain.getInputStream().read());
        start("network-timed", () -> patient.getInputStream().read());
        start("network-channel", () -> channel.write(ByteBuffer.allocate(1 << 20)));
        start("idle-accept", server::accept);
        start("idle-timed", timed::accept);
        start("idle-selector", Selector.open()::select);
        Pipe pipe = Pipe.open();
        start("other-pipe", () -> pipe.source().read(ByteBuffer.allocate(1)));
    }

    static void startOthers() {
        ThreadPoolExecutor pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(1, task -> new Thread(task, "idle-pool"));
        pool.prestartAllCoreThreads();
        Timer timer = new Timer("idle-timer", true);
        kept = Arrays.asList(kept, pool, timer);
        start("idle-queue", new LinkedBlockingQueue<>()::take);
        start("other-borrower", () -> handle(new ArrayBlockingQueue<>(1)::take));
        start("other-future", new CompletableFuture<>()::get);
        start("other-latch", new CountDownLatch(1)::await);
        start("other-permit", new Semaphore(0)::acquire);
        start("other-sleep", WaitKinds::keep);
    }

    static void startDisk() throws IOException {
        RandomAccessFile file = new RandomAccessFile("synced", "rw");
        byte[] block = new byte[1 << 16];
        start("disk-sync", () -> { file.seek(0); file.write(block); file.getFD().sync(); });
    }

    static void startPauses() {
        Map<Integer, long[]> live = new HashMap<>();
        for (int i = 0; i < 300_000; i++) live.put(i, new long[2]);
        kept = Arrays.asList(kept, live);
        start("pause-collector", () -> { System.gc(); Thread.sleep(5); });
        start("pause-java", WaitKinds::compute);
        start("pause-sleep", () -> Thread.sleep(1));
        start("pause-park", () -> LockSupport.parkNanos(1_000_000));
    }

    public static void main(String[] arguments) throws Exception {
        boolean collects = arguments.length > 1;
        startLocks(collects);
        startTransfers();
        startOthers();
        if (collects) startPauses();
        else startDisk();
        Thread.sleep(200);
        System.out.println("ready");
        Thread.sleep(1000 * Long.parseLong(arguments[0]));
        System.exit(0);
    }
}
