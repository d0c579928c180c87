import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Visit [more]: two overloads of visit take 75% and 25% of the main thread's time, and a third calls them. With
 * "more", one overload of guard waits for a lock that another holds, and two of keep retain memory.
 */
public class Visit {
    static class Call {}

    static class Literal {}

    static final Object LOCK = new Object();
    static final List<Object> KEPT = new ArrayList<>();
    static volatile long sink;

    static void spin(int steps) {
        long x = sink;
        for (int i = 0; i < steps; i++) x = x * 31 + (x >>> 9);
        sink = x;
    }

    static void visit(Call call, int steps) {
        spin(3 * steps);
    }

    static void visit(Literal literal, int steps) {
        spin(steps);
    }

    static void visit(Object[] nodes, int steps) {
        visit((Call) nodes[0], steps);
        visit((Literal) nodes[1], steps);
    }

    static void pause(long milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    static void guard(long milliseconds) {
        synchronized (LOCK) {
            pause(milliseconds);
        }
    }

    static void guard() {
        synchronized (LOCK) {
            sink++;
        }
    }

    static void keep(int bytes) {
        KEPT.add(new byte[bytes]);
    }

    static void keep(long bytes) {
        KEPT.add(ByteBuffer.allocateDirect((int) bytes));
    }

    static void repeat(String name, Runnable step) {
        Thread thread = new Thread(() -> {
            for (;; pause(10)) step.run();
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    public static void main(String[] arguments) {
        Object[] nodes = {new Call(), new Literal()};
        for (int i = 0; i < 20_000; i++) visit(nodes, 1);
        if (arguments.length > 0) {
            repeat("holder", () -> guard(200));
            repeat("waiter", () -> guard());
            repeat("keeper", () -> {
                keep(32 << 10);
                keep(32L << 10);
                if (KEPT.size() % 40 == 0) System.gc();
                if (KEPT.size() >= 4000) KEPT.clear();
            });
        }
        System.out.println("ready");
        for (long end = System.nanoTime() + 120_000_000_000L; System.nanoTime() < end; ) visit(nodes, 10_000);
    }
}
