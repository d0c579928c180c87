import java.lang.management.ManagementFactory;
import java.util.concurrent.locks.LockSupport;

/**
 * Safepoints of several kinds in quick succession: dumps of a stack, searches for deadlocks, collections that allocation
 * causes, and now and then System.gc().
 * Usage: Safepoints MICROSECONDS_BETWEEN_THEM [TURNS]
 */
public class Safepoints {
    static volatile Object sink;

    public static void main(String[] args) {
        long rest = Long.parseLong(args[0]) * 1000, turns = args.length > 1 ? Long.parseLong(args[1]) : Long.MAX_VALUE;
        ManagementFactory.getThreadMXBean().findDeadlockedThreads();
        System.out.println("ready");
        for (long turn = 1; turn <= turns; turn++) {
            if (turn % 100 == 0) System.gc();
            else if (turn % 3 == 0) ManagementFactory.getThreadMXBean().findDeadlockedThreads();
            else Thread.getAllStackTraces();
            for (int i = 0; i < 100; i++) sink = new byte[1000];
            LockSupport.parkNanos(rest);
        }
    }
}
