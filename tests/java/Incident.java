import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.LongAdder;

/**
 * A service with 8 request threads and 40 idle pool threads, which goes through these phases:
 *
 * <pre>
 * calm  nothing is wrong
 * lock  "config-reload" sleeps in reloadConfig while it holds Incident$Config, and requests block in readConfig
 * io    the backend answers in 200 ms, so requests wait in callBackend
 * gc    "janitor" calls System.gc() in cleanUp
 * cpu   requests spin in badRegex
 * </pre>
 *
 * Usage: Incident [PHASE:SECONDS,... [ROUNDS [LIVE_ENTRIES]]], as in "Incident calm:1,lock:0.5 1 1000". By default it
 * has one round of 29 seconds and 700,000 entries of about 90 bytes, which need -Xmx400m. Prints "ready", then
 * "phase NAME SECONDS_SINCE_READY NANO_TIME" as each phase starts, and "mean NAME MILLISECONDS", its latency, as it ends.
 */
public class Incident {
    static final String PHASES = "calm:6,lock:4,calm:3,io:4,calm:3,gc:4,cpu:3,calm:2";

    static class Config {}

    static final Config CONFIG = new Config();
    static final LongAdder REQUESTS = new LongAdder(), NANOS = new LongAdder();
    static volatile String phase = "calm";
    static volatile Object sink, live;

    public static void main(String[] args) throws Exception {
        Map<Integer, long[]> entries = new HashMap<>();
        for (int i = args.length > 2 ? Integer.parseInt(args[2]) : 700_000; i > 0; i--) entries.put(i, new long[2]);
        live = entries;
        startThreads();
        System.out.println("ready");
        long ready = System.nanoTime();
        for (int round = args.length > 1 ? Integer.parseInt(args[1]) : 1; round > 0; round--) {
            for (String step : (args.length > 0 ? args[0] : PHASES).split(",")) {
                String[] parts = step.split(":");
                long start = System.nanoTime();
                phase = parts[0];
                System.out.println("phase " + phase + " " + (start - ready) / 1_000_000 / 1e3 + " " + start);
                Thread.sleep((long) (Double.parseDouble(parts[1]) * 1000));
                long mean = NANOS.sumThenReset() / Math.max(1, REQUESTS.sumThenReset());
                System.out.println("mean " + phase + " " + mean / 1_000_000);
            }
        }
    }

    static void startThreads() throws IOException {
        BlockingQueue<Object> noWork = new LinkedBlockingQueue<>();
        for (int i = 0; i < 40; i++) repeat("idle-pool-" + i, noWork::take);
        ServerSocket backend = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        for (int i = 0; i < 8; i++) {
            Socket client = new Socket(backend.getInetAddress(), backend.getLocalPort()), server = backend.accept();
            client.setTcpNoDelay(true);
            server.setTcpNoDelay(true);
            repeat("fake-db-" + i, () -> {
                server.getInputStream().read();
                Thread.sleep(phase.equals("io") ? 200 : 1);
                server.getOutputStream().write(1);
                return null;
            });
            repeat("http-exec-" + i, () -> {
                long start = System.nanoTime();
                handle(client);
                Thread.sleep(20);
                REQUESTS.increment();
                NANOS.add(System.nanoTime() - start);
                return null;
            });
        }
        repeat("config-reload", () -> {
            if (phase.equals("lock")) reloadConfig();
            Thread.sleep(20);
            return null;
        });
        repeat("janitor", () -> {
            if (phase.equals("gc")) cleanUp();
            Thread.sleep(50);
            return null;
        });
    }

    static void repeat(String name, Callable<?> step) {
        Thread thread = new Thread(() -> {
            try {
                for (;;) step.call();
            } catch (Exception e) {
                e.printStackTrace();
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    static void handle(Socket backend) throws IOException {
        readConfig();
        callBackend(backend);
        if (phase.equals("cpu")) badRegex();
        render();
    }

    static void readConfig() {
        synchronized (CONFIG) {
            sink = CONFIG;
        }
    }

    static void reloadConfig() throws InterruptedException {
        synchronized (CONFIG) {
            Thread.sleep(300);
        }
    }

    static void callBackend(Socket backend) throws IOException {
        backend.getOutputStream().write(1);
        backend.getInputStream().read();
    }

    static void cleanUp() {
        System.gc();
    }

    static void badRegex() {
        sink = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa".matches(".*a.*a.*a.*a.*b");
    }

    static void render() {
        StringBuilder page = new StringBuilder();
        for (int i = 0; i < 20_000; i++) page.append(i);
        sink = page.toString();
    }
}
