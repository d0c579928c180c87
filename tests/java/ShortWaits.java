import java.util.concurrent.locks.LockSupport;

/** Threads that park for 50 microseconds and longer, again and again. Usage: ShortWaits SECONDS */
public class ShortWaits {
    public static void main(String[] args) throws Exception {
        for (long microseconds : new long[] {50, 100, 1000, 10_000, 100_000}) {
            Thread thread = new Thread(() -> park(microseconds * 1000), "park-" + microseconds);
            thread.setDaemon(true);
            thread.start();
        }
        System.out.println("ready");
        Thread.sleep(1000L * Integer.parseInt(args[0]));
    }

    static void park(long nanoseconds) {
        for (;;) LockSupport.parkNanos(nanoseconds);
    }
}
