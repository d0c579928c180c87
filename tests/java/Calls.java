import java.lang.reflect.Method;
import java.util.zip.Deflater;

/**
 * Work under calls that leave Java. Usage: Calls SECONDS KIND, where KIND is
 * "jni" (Java to native code), "callback" (Java to native code to Java; with the flag
 * -Dsun.reflect.inflationThreshold=2147483647, and on JDK 21 and later -Djdk.reflect.useNativeAccessorOnly=true),
 * "threads" (short-lived threads, one after another), or "virtual" (a virtual thread that has parked; JDK 21 and later).
 */
public class Calls {
    static volatile double sink = 3;
    static long end;

    public static void main(String[] args) throws Exception {
        end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
        System.out.println("ready");
        if (args[1].equals("virtual")) {
            Runnable task = Calls::parkThenWork;
            ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
        }
        while (args[1].equals("threads") && System.nanoTime() < end) {
            Thread thread = new Thread(Calls::work);
            thread.start();
            thread.join();
        }
        Method work = Calls.class.getDeclaredMethod("work");
        while (System.nanoTime() < end) {
            if (args[1].equals("jni")) compress(); else work.invoke(null);
        }
    }

    static void parkThenWork() { nest(40); }

    static void nest(int depth) {
        if (depth > 0) nest(depth - 1);
        java.util.concurrent.locks.LockSupport.parkNanos(1_000_000);
        while (System.nanoTime() < end) work();
    }

    static void compress() {
        Deflater deflater = new Deflater(9);
        deflater.setInput(new byte[1 << 20]);
        deflater.finish();
        deflater.deflate(new byte[1 << 16]);
        deflater.end();
    }

    static void work() {
        double x = sink;
        for (int i = 0; i < 100_000; i++) x = 7.25 / x + 1.5;
        sink = x;
    }
}
