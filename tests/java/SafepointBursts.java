import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;

/**
 * Each time that a file appears, takes as many safepoints as it says, without a rest, and then removes it.
 * Usage: SafepointBursts FILE
 */
public class SafepointBursts {
    public static void main(String[] args) throws Exception {
        Path order = Paths.get(args[0]);
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        System.out.println("ready");
        for (; ; Thread.sleep(5)) {
            if (!Files.exists(order)) continue;
            for (int i = Integer.parseInt(Files.readAllLines(order).get(0)); i > 0; i--) threads.findDeadlockedThreads();
            Files.delete(order);
        }
    }
}
