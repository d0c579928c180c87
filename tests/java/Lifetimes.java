import java.io.File;
import java.lang.ref.WeakReference;

/**
 * Once the file "go" exists, keeps 30,400,000 bytes from Lifetimes.keep, amid ten times as much garbage, small
 * and huge. Then it has them tried by a collection, and ends. With "young" that is a young one, after which it
 * makes some more that no collection meets. With "full" it is System.gc.
 * With "giant" it makes only garbage instead: arrays of a third of its heap, one after the other.
 * With -Dballast=N, it holds a list of N objects from before, so that marking takes a while.
 * Usage: Lifetimes young|full|giant
 */
public class Lifetimes {
    static final byte[][] KEPT = new byte[20_000][], LATE = new byte[500][];
    static volatile Object sink;
    static Object[] ballast;

    static void keep(int i) { KEPT[i] = new byte[1500]; }

    static void late(int i) { LATE[i] = new byte[1500]; }

    static void litter() { sink = new byte[1500]; }

    /** G1 puts it straight into the old generation, where a young collection leaves it alone before JDK 27. */
    static void huge() { sink = new Object[200_000]; }

    static void giant() {
        sink = new byte[(int) (Runtime.getRuntime().maxMemory() / 3)];
        sink = null;
    }

    public static void main(String[] args) throws Exception {
        for (int i = Integer.getInteger("ballast", 0); i > 0; i--) ballast = new Object[] { ballast };
        System.out.println("ready");
        while (!new File("go").exists()) Thread.sleep(5);
        if (args[0].equals("giant")) {
            for (int i = 0; i < 10; i++) giant();
            return;
        }
        for (int i = 0; i < KEPT.length; i++) {
            keep(i);
            for (int j = 0; j < 10; j++) litter();
            if (i % 1000 == 0) huge();
        }
        if (args[0].equals("young")) {
            for (WeakReference<Object> canary = new WeakReference<>(new Object()); canary.get() != null;) litter();
            for (int i = 0; i < LATE.length; i++) late(i);
            return;
        }
        // Under a concurrent collector, the agent needs a moment to make its canary, even on a full machine.
        for (int i = 0; i < 5; i++) {
            Thread.sleep(100);
            System.gc();
        }
    }
}
