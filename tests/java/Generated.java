import java.lang.reflect.Method;
import java.lang.reflect.Proxy;

/**
 * Works behind a proxy and a reflective call. OTHERS unrelated proxies and accessors are made first, which changes
 * the numbers in the generated classes' names, as the order of start-up does in a framework.
 * Usage: Generated SECONDS OTHERS, with OTHERS up to 3
 */
public class Generated {
    public interface Shop {
        void buy();
    }

    static volatile long sink;

    public static void price() {
        long x = sink;
        for (int i = 0; i < 200_000; i++) x = x * 31 + (x >>> 9);
        sink = x;
    }

    public static void other0() {}
    public static void other1() {}
    public static void other2() {}

    public static void main(String[] args) throws Exception {
        ClassLoader loader = Generated.class.getClassLoader();
        Class<?>[] others = {Runnable.class, Comparable.class, AutoCloseable.class};
        for (int i = 0; i < Integer.parseInt(args[1]); i++) {
            Proxy.newProxyInstance(loader, new Class<?>[] {others[i]}, (proxy, method, arguments) -> null);
            Method other = Generated.class.getMethod("other" + i);
            for (int call = 0; call < 50; call++) other.invoke(null);
        }
        Method price = Generated.class.getMethod("price");
        Shop shop = (Shop) Proxy.newProxyInstance(
            loader, new Class<?>[] {Shop.class}, (proxy, method, arguments) -> price.invoke(null));
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
        for (int call = 0; System.nanoTime() < end; call++) {
            shop.buy();
            if (call == 300) System.out.println("ready");
        }
    }
}
