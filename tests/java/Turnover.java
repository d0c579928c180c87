import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.*;
import java.util.function.LongUnaryOperator;

/**
 * Classes that come and go. Step N waits for a file go-N, defines and calls classes named PassingN_I while
 * unloading the earlier ones, and creates done-N. Ends after a minute without a file.
 * Usage: Turnover CLASSES_PER_STEP, with the flags -Xbatch -XX:TieredStopAtLevel=1
 */
public class Turnover {
    static final int BATCH = 500;

    public static void main(String[] args) throws Exception {
        // Each class waits for the compiler. Many threads keep it busy.
        ExecutorService threads = Executors.newFixedThreadPool(16);
        System.out.println("ready");
        for (int step = 1; appears(new File("go-" + step)); step++) {
            for (int first = 0; first < Integer.parseInt(args[0]); first += BATCH) {
                System.gc();
                List<Callable<Long>> batch = new ArrayList<>();
                for (int i = first; i < first + BATCH; i++) batch.add(exercise("Passing" + step + "_" + i));
                for (Future<Long> result : threads.invokeAll(batch)) result.get();
            }
            new File("done-" + step).createNewFile();
        }
        threads.shutdown();
    }

    static Callable<Long> exercise(String name) {
        return () -> {
            LongUnaryOperator code = Classes.define(name, 1, 1);
            long sum = 0;
            for (int call = 0; call < 300; call++) sum += code.applyAsLong(call);
            return sum;
        };
    }

    static boolean appears(File file) throws InterruptedException {
        for (int i = 0; i < 6_000 && !file.exists(); i++) Thread.sleep(10);
        return file.exists();
    }
}
