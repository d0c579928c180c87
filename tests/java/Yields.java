import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Two virtual threads that do nothing but yield. Four times a second it prints "switch NANOSECONDS", the time of one.
 * Usage: Yields SECONDS, on JDK 21 or later, with -Djdk.virtualThreadScheduler.parallelism=1
 */
public class Yields {
    static volatile long switches;

    public static void main(String[] args) throws Exception {
        ExecutorService threads =
                (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        for (int i = 0; i < 2; i++) threads.execute(Yields::spin);
        for (int round = 0; round < 4 * Integer.parseInt(args[0]); round++) {
            long began = System.nanoTime(), before = switches;
            Thread.sleep(250);
            System.out.println(round == 0 ? "ready" : "switch " + (System.nanoTime() - began) / Math.max(1, switches - before));
        }
    }

    static void spin() {
        for (;; switches++) Thread.yield();
    }
}
