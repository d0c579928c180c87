import java.lang.reflect.Proxy;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Regress v1|v2|v3 [REQUESTS]: a fixed job on a pool of two, with lambdas, a proxy and reflection in each stack. In v2,
 * validate does three times the work of v1, which adds 40% to the total. In v3 everything does twice the work.
 */
public class Regress {
    static volatile long sink;
    static int all = 1, validation = 1;

    static long parse() {
        long hash = 1;
        for (int i = 0; i < 200_000 * all; i++) hash = hash * 31 + (hash >>> 7);
        return hash;
    }

    static long validate() {
        long hash = 2;
        for (int i = 0; i < 100_000 * all * validation; i++) hash = hash * 31 + (hash >>> 7);
        return hash;
    }

    static long render() {
        long hash = 3;
        for (int i = 0; i < 200_000 * all; i++) hash = hash * 31 + (hash >>> 7);
        return hash;
    }

    public static class Service implements Runnable {
        public void run() {
            for (LongSupplier step : new LongSupplier[] {Regress::parse, () -> validate(), Regress::render})
                sink = step.getAsLong();
        }
    }

    public static void main(String[] args) throws Exception {
        if (args[0].equals("v2")) validation = 3;
        if (args[0].equals("v3")) all = 2;
        Service real = new Service();
        Runnable service = (Runnable) Proxy.newProxyInstance(Regress.class.getClassLoader(),
            new Class<?>[] {Runnable.class}, (proxy, method, values) -> method.invoke(real, values));
        ExecutorService pool = Executors.newFixedThreadPool(2);
        for (int i = 0, count = args.length > 1 ? Integer.parseInt(args[1]) : 2500; i < count; i++) pool.submit(service);
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.MINUTES);
    }
}
