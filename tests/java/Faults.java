import java.lang.reflect.Field;
import java.util.concurrent.locks.LockSupport;
import sun.misc.Unsafe;

/**
 * Page faults and calls of malloc in bursts. many() makes 99% of each, and few() the rest, spread over most of the time.
 * Usage: Faults SECONDS
 */
public class Faults {
    static Unsafe unsafe;

    public static void main(String[] args) throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (Unsafe) field.get(null);
        System.out.println("ready");
        for (long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L; System.nanoTime() < end; ) {
            many();
            few();
        }
    }

    /** So large a block comes fresh from the kernel, and malloc's own header is its one fault. */
    static void fault() {
        unsafe.freeMemory(unsafe.allocateMemory(64 << 20));
    }

    static void many() {
        for (int i = 0; i < 1_980; i++) fault();
    }

    static void few() {
        for (int i = 0; i < 20; i++) {
            fault();
            LockSupport.parkNanos(3_500_000);
        }
    }
}
