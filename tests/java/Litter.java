import java.io.DataInputStream;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Allocates where it is hard to name. In each of 30 phases the main thread calls itself "a long name for phase N",
 * has a new class, SeedN, make instances of itself, and unloads it. Then it allocates short[][] at the very end of a
 * stack and, if asked, char[] in virtual threads. Usage: Litter [virtual]
 */
public class Litter extends ClassLoader {
    public static volatile Object kept;

    public static class Seed00 implements Runnable {
        public void run() {
            for (int i = 0; i < 20_000; i++) kept = new Seed00();
        }
    }

    public static void main(String[] args) throws Exception {
        DataInputStream in = new DataInputStream(Litter.class.getResourceAsStream("Litter$Seed00.class"));
        byte[] seed = new byte[in.available()];
        in.readFully(seed);
        // The way to this thread's first sample was drawn before the agent set its interval.
        kept = new byte[10 << 20];
        kept = null;
        System.gc();
        for (int n = 10; n < 40; n++) {
            Thread.currentThread().setName("a long name for phase " + n);
            new Litter().sow(seed, n).run();
            kept = null;
            System.gc();
        }
        Thread deep = new Thread(null, Litter::overflow, "deep", 512 << 10);
        deep.start();
        deep.join();
        if (args.length > 0) crowd();
    }

    Runnable sow(byte[] seed, int n) throws Exception {
        String text = new String(seed, StandardCharsets.ISO_8859_1).replace("Seed00", "Seed" + n);
        return (Runnable) defineClass(null, text.getBytes(StandardCharsets.ISO_8859_1), 0, seed.length)
                .getConstructor().newInstance();
    }

    static void overflow() {
        try {
            overflow();
        } catch (StackOverflowError e) {
            kept = new short[100_000][];
        }
    }

    static void crowd() throws Exception {
        ExecutorService threads = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        for (int i = 0; i < 1000; i++) threads.execute(Litter::visit);
        ((AutoCloseable) threads).close();
    }

    static void visit() {
        Thread.yield();
        kept = new char[50_000];
    }
}
