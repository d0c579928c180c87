import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/**
 * A service with a virtual thread for each request, "req-N", and 100 requests in flight. Its database takes 50 ms.
 * Usage: VtShop MODE SECONDS
 *
 * <p>pool: 96% of the requests' time is a wait in borrowConnection, for a Semaphore of 4, and 4% a read in query.
 *
 * <p>pin: up to JDK 23, legacyQuery pins every carrier, as it reads inside synchronized. The others wait for a carrier.
 *
 * <p>deadlock: the virtual threads "transfer-ab" and "transfer-ba" deadlock on two ReentrantLocks in transfer, and all
 * requests queue behind them in balance.
 *
 * <p>mdeadlock: the same with monitors, in transferSync and balanceSync. From JDK 24 they unmount.
 */
public class VtShop {
    static class Account {}

    static final int IN_FLIGHT = 100;
    static final Semaphore POOL = new Semaphore(4, true);
    static final ReentrantLock A = new ReentrantLock(), B = new ReentrantLock();
    static final Account MA = new Account(), MB = new Account();
    static final CountDownLatch FIRST_LOCKS = new CountDownLatch(2), STARTED = new CountDownLatch(IN_FLIGHT);
    static final LongAdder done = new LongAdder(), nanos = new LongAdder();
    static int port;
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        String mode = args[0];
        ServerSocket database = new ServerSocket(0, 200, InetAddress.getLoopbackAddress());
        port = database.getLocalPort();
        for (int i = 0; i < 8; i++) Thread.ofPlatform().daemon().name("fake-db-" + i).start(() -> answer(database));
        if (mode.equals("deadlock")) startDeadlock(() -> transfer(A, B), () -> transfer(B, A));
        if (mode.equals("mdeadlock")) startDeadlock(() -> transferSync(MA, MB), () -> transferSync(MB, MA));
        Thread.ofPlatform().daemon().name("acceptor").start(() -> accept(mode));
        STARTED.await();
        Thread.sleep(100);
        System.out.println("ready");
        Thread.sleep(1000L * Integer.parseInt(args[1]));
        System.out.println(done + " requests, mean " + nanos.sum() / Math.max(1, done.sum()) / 1_000_000 + " ms");
    }

    static void startDeadlock(Runnable first, Runnable second) throws InterruptedException {
        // With one carrier, a thread that waits inside synchronized would keep the other from starting.
        if (Runtime.getRuntime().availableProcessors() < 2)
            System.getProperties().putIfAbsent("jdk.virtualThreadScheduler.parallelism", "2");
        Thread.ofVirtual().name("transfer-ab").start(first);
        Thread.ofVirtual().name("transfer-ba").start(second);
        FIRST_LOCKS.await();
    }

    static void answer(ServerSocket database) {
        for (;;) {
            try (Socket client = database.accept()) {
                client.getInputStream().read();
                Thread.sleep(50);
                client.getOutputStream().write(1);
            } catch (IOException | InterruptedException e) {
                sink = e;
            }
        }
    }

    static void accept(String mode) {
        Semaphore inFlight = new Semaphore(IN_FLIGHT);
        ExecutorService requests = Executors.newThreadPerTaskExecutor(Thread.ofVirtual().name("req-", 0).factory());
        for (;; STARTED.countDown()) {
            inFlight.acquireUninterruptibly();
            long began = System.nanoTime();
            requests.submit(() -> {
                try {
                    handle(mode);
                } finally {
                    inFlight.release();
                    done.increment();
                    nanos.add(System.nanoTime() - began);
                }
                return null;
            });
        }
    }

    static void handle(String mode) throws Exception {
        switch (mode) {
            case "pool" -> {
                borrowConnection();
                try {
                    query();
                } finally {
                    POOL.release();
                }
            }
            case "pin" -> legacyQuery();
            case "deadlock" -> balance();
            default -> balanceSync();
        }
        render();
    }

    static void borrowConnection() throws InterruptedException {
        POOL.acquire();
    }

    static void query() throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.getOutputStream().write(1);
            socket.getInputStream().read();
        }
    }

    static void legacyQuery() throws IOException {
        Object connection = new Object();
        sink = connection;
        synchronized (connection) {
            query();
        }
    }

    static void render() {
        StringBuilder page = new StringBuilder();
        for (int i = 0; i < 20000; i++) page.append(i);
        sink = page.toString();
    }

    static void meetOtherTransfer() {
        FIRST_LOCKS.countDown();
        try {
            FIRST_LOCKS.await();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void transfer(Lock from, Lock to) {
        from.lock();
        meetOtherTransfer();
        to.lock();
    }

    static void transferSync(Object from, Object to) {
        synchronized (from) {
            meetOtherTransfer();
            synchronized (to) {
                sink = to;
            }
        }
    }

    static void balance() {
        A.lock();
        A.unlock();
    }

    static void balanceSync() {
        synchronized (MA) {
            sink = MA;
        }
    }
}
