import java.util.concurrent.locks.LockSupport;

/**
 * Many threads that never wake, and pairs that wake each other. Once a second it prints "switches COUNT", the
 * wake-ups in that second. With a spin, each thread computes for that long before it wakes the other.
 * Usage: Crowd SECONDS IDLE_THREADS PAIRS [SPIN_NANOSECONDS]
 */
public class Crowd {
    static final class Pair {
        final Thread[] threads = new Thread[2];
        volatile long turn;
    }

    public static void main(String[] args) throws Exception {
        Thread[] idle = new Thread[Integer.parseInt(args[1])];
        for (int i = 0; i < idle.length; i++) (idle[i] = start("idle-worker-of-the-pool-" + i, Crowd::idle)).start();
        for (Thread thread : idle) while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
        Pair[] pairs = new Pair[Integer.parseInt(args[2])];
        long spin = args.length > 3 ? Long.parseLong(args[3]) : 0;
        for (int i = 0; i < pairs.length; i++) {
            Pair pair = pairs[i] = new Pair();
            pair.threads[0] = start("ping-" + i, () -> play(pair, 0, spin));
            pair.threads[1] = start("pong-" + i, () -> play(pair, 1, spin));
            for (Thread thread : pair.threads) thread.start();
        }
        System.out.println("ready");
        for (long second = 0, before = 0; second < Long.parseLong(args[0]); second++) {
            Thread.sleep(1000);
            long sum = 0;
            for (Pair pair : pairs) sum += pair.turn;
            System.out.println("switches " + (sum - before));
            before = sum;
        }
    }

    static Thread start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        return thread;
    }

    static void idle() {
        for (;;) LockSupport.park();
    }

    static void play(Pair pair, int side, long spin) {
        for (;;) {
            while (pair.turn % 2 != side) LockSupport.park();
            for (long end = System.nanoTime() + spin; System.nanoTime() < end; ) continue;
            pair.turn++;
            LockSupport.unpark(pair.threads[1 - side]);
        }
    }
}
