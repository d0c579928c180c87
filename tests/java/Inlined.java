import java.util.HashMap;

/**
 * An order pipeline that the JIT inlines whole. checksum takes about 90% of the time, price 10% and count 1%, as
 * dontinline shows. The boxing in count makes C2 give its place to the code of the others. Usage: Inlined SECONDS
 */
public class Inlined {
    static final class Order {
        long id;
        int quantity;
        byte[] body = new byte[256];
    }

    static Order[] orders = new Order[512];
    static HashMap<Integer, long[]> counts = new HashMap<>();
    static long total, seen;

    static boolean validate(Order order) { return order.quantity >= 0; }

    static long checksum(Order order) {
        long hash = order.id;
        byte[] body = order.body;
        for (int i = 0; i < body.length; i++) hash = (hash ^ body[i]) * 0x100000001b3L;
        return hash;
    }

    static long price(long x) {
        x = x / (seen | 3) + x;
        x = x % (total | 7) + x * 31;
        x = x / (seen | 5) + x;
        x = x % (total | 9) + x * 17;
        return x;
    }

    static void count(Order order) { counts.get(order.quantity & 63)[0]++; }

    static void handle(Order order) {
        if (validate(order)) {
            total += price(checksum(order));
            count(order);
            seen++;
        }
    }

    static void batch() {
        for (Order order : orders) handle(order);
    }

    public static void main(String[] args) {
        for (int i = 0; i < orders.length; i++) {
            orders[i] = new Order();
            orders[i].id = orders[i].quantity = i;
        }
        for (int i = 0; i < 64; i++) counts.put(i, new long[1]);
        for (int i = 0; i < 1000; i++) batch();
        System.out.println("ready");
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
        while (System.nanoTime() < end) batch();
    }
}
