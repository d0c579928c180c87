import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.IntPredicate;

/**
 * NativeLoad DIRECTORY: threads that allocate, fork, load and unload a library, and start threads, with the libraries in that
 * directory. Whenever the file "ask" appears, it waits for each of them to finish another turn, writes "hooks COUNT" for the
 * imports that lead into the agent, and removes the file.
 *
 * NativeLoad DIRECTORY leak: waits for the file "go", leaks in a library that it unloads and on threads that end, and says "leaked".
 * With -Dvirtual, those are virtual threads. -Dlater=LIBRARY takes the place of the first library halfway.
 */
public class NativeLoad {
    static final Object[] kept = new Object[2048];
    static String plugin;

    static native boolean allocate(int seed);

    static native boolean fork();

    static native boolean startThread();

    static native boolean usePlugin(String path, int count, boolean leaks);

    static native int countHooks();

    static boolean sleep(long milliseconds) {
        try {
            Thread.sleep(milliseconds);
            return true;
        } catch (InterruptedException e) {
            return false;
        }
    }

    static boolean runToEnd(String name, Runnable work) {
        try {
            Thread thread = new Thread(work, name);
            if (System.getProperty("virtual") != null)
                thread = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work);
            else
                thread.start();
            thread.join();
            return true;
        } catch (InterruptedException | ReflectiveOperationException e) {
            return false;
        }
    }

    static void keepObjects(int turn) {
        for (int i = 0; i < 64; i++)
            kept[(turn * 64 + i) % kept.length] = new byte[4096];
    }

    static void awaitFile(String name) {
        while (!Files.exists(Paths.get(name)))
            sleep(5);
    }

    static void leakEarly() {
        usePlugin(plugin, 500, true);
    }

    static void leakLate() {
        usePlugin(System.getProperty("later", plugin), 301, true);
    }

    static void leak() {
        System.out.println("ready");
        awaitFile("go");
        runToEnd("a thread that leaks early", NativeLoad::leakEarly);
        sleep(200);
        System.out.println("half " + System.nanoTime());
        sleep(200);
        runToEnd("late", NativeLoad::leakLate);
        System.out.println("leaked");
        sleep(600_000);
    }

    public static void main(String[] args) throws Exception {
        System.load(args[0] + "/libnative_load.so");
        plugin = args[0] + "/libplugin.so";
        if (args.length > 1) {
            leak();
            return;
        }
        IntPredicate[] jobs = { NativeLoad::allocate, turn -> fork() && sleep(50), turn -> startThread() && sleep(5),
            turn -> usePlugin(plugin, turn % 8, false) && sleep(1), turn -> runToEnd("request", () -> keepObjects(turn)) && sleep(5) };
        AtomicIntegerArray turns = new AtomicIntegerArray(jobs.length);
        for (int i = 0; i < jobs.length; i++) {
            int job = i;
            new Thread(() -> {
                while (jobs[job].test(turns.get(job)))
                    turns.incrementAndGet(job);
                throw new IllegalStateException("job " + job + " has failed");
            }, "job-" + job).start();
        }
        System.out.println("ready");
        for (;;) {
            awaitFile("ask");
            for (int job = 0; job < jobs.length; job++)
                for (int before = turns.get(job); turns.get(job) == before;)
                    sleep(1);
            System.out.println("hooks " + countHooks());
            Files.delete(Paths.get("ask"));
        }
    }
}
