import java.util.ArrayList;
import java.util.List;

/**
 * Full collections, 10 ms apart, while threads with long names are blocked on a monitor, or wake between the pauses.
 * Usage: Paused SECONDS
 */
public class Paused {
    static final class Gate {}

    static final Gate GATE = new Gate();
    static final List<long[]> LIVE = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 1_500_000; i++) LIVE.add(new long[2]);
        synchronized (GATE) {
            for (int i = 0; i < 4; i++) start("blocked-during-the-pauses-" + i, Paused::enter);
            start("napping-during-the-pauses", Paused::nap);
            Thread.sleep(100);
            System.out.println("ready");
            for (long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000; System.nanoTime() < end; ) {
                System.gc();
                Thread.sleep(10);
            }
        }
    }

    static void start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
    }

    static void enter() {
        synchronized (GATE) {
            GATE.notify();
        }
    }

    static void nap() {
        try {
            for (;;) Thread.sleep(5);
        } catch (InterruptedException end) {
            return;
        }
    }
}
