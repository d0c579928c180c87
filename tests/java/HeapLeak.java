import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/**
 * Leaks a byte[1500] for each request in HeapLeak.remember, about 1.5 MB a second and 0.5% of what it
 * allocates. All else dies young. At its end it prints the bytes that it has kept.
 * Usage: HeapLeak SECONDS
 */
public class HeapLeak {
    static final Map<Long, byte[]> SESSIONS = new HashMap<>();
    static volatile Object sink;

    static void parse() {
        for (int i = 0; i < 100; i++) sink = new byte[1500];
    }

    static void render() {
        for (int i = 0; i < 1500; i++) sink = "row" + i;
    }

    static void audit() {
        List<Long> list = new ArrayList<>();
        for (long i = 0; i < 2000; i++) list.add(i);
        sink = list;
    }

    static void remember(long id) { SESSIONS.put(id, new byte[1500]); }

    static void serve(long id) {
        parse();
        render();
        audit();
        remember(id);
    }

    public static void main(String[] args) {
        System.out.println("ready");
        long end = System.nanoTime() + 1_000_000_000L * Integer.parseInt(args[0]);
        for (long id = 0; System.nanoTime() < end; id++) {
            serve(id);
            LockSupport.parkNanos(800_000);
        }
        System.out.println("kept " + SESSIONS.size() * 1520L);
    }
}
