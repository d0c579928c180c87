import java.io.File;
import java.util.function.LongUnaryOperator;

/**
 * Classes that come and go. Step N waits for a file go-N, defines and calls classes named PassingN_I while
 * unloading the earlier ones, and creates done-N. Ends after a minute without a file.
 * Usage: Turnover CLASSES_PER_STEP, with the flags -Xbatch -XX:TieredStopAtLevel=1
 */
public class Turnover {
    static long sink;

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        for (int step = 1; appears(new File("go-" + step)); step++) {
            for (int i = 0; i < Integer.parseInt(args[0]); i++) {
                if (i % 500 == 0) System.gc();
                LongUnaryOperator code = Classes.define("Passing" + step + "_" + i, 1, 1);
                for (int call = 0; call < 400; call++) sink += code.applyAsLong(call);
            }
            new File("done-" + step).createNewFile();
        }
    }

    static boolean appears(File file) throws InterruptedException {
        for (int i = 0; i < 6_000 && !file.exists(); i++) Thread.sleep(10);
        return file.exists();
    }
}
