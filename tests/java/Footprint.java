import java.io.RandomAccessFile;
import java.lang.reflect.Field;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * Makes known amounts of memory resident, and then rests: 64 MiB of heap; 48 MiB in 12 direct buffers; 32 MiB in small blocks of
 * malloc; 16 MiB of 256 GiB of mappings of a file; 20 deep stacks; and 300 classes, each with a loader of its own.
 */
public class Footprint {
    static final int MIB = 1 << 20, THREADS = 20;
    static final List<Object> kept = new ArrayList<>();
    static final CountDownLatch deep = new CountDownLatch(THREADS);

    static int descend() {
        try {
            return descend() + 1;
        } catch (StackOverflowError expected) {
            return 0;
        }
    }

    static void fillStack() {
        descend();
        deep.countDown();
        while (true) LockSupport.park();
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 1024; i++) kept.add(new byte[MIB / 16]);
        for (int i = 0; i < 12; i++) kept.add(ByteBuffer.allocateDirect(4 * MIB));

        Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        sun.misc.Unsafe unsafe = (sun.misc.Unsafe) field.get(null);
        for (int i = 0; i < 4096; i++) unsafe.setMemory(unsafe.allocateMemory(8192), 8192, (byte) 1);

        try (RandomAccessFile file = new RandomAccessFile("sparse", "rw")) {
            file.setLength(1024L * MIB);
            for (int i = 0; i < 256; i++) kept.add(file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 1024 * MIB));
            ((ByteBuffer) kept.get(kept.size() - 1)).put(new byte[16 * MIB]);
        }
        for (int i = 0; i < 300; i++)
            kept.add(Proxy.newProxyInstance(new URLClassLoader(new URL[0]), new Class<?>[] {List.class}, (proxy, method, values) -> null));
        for (int i = 0; i < THREADS; i++) {
            Thread thread = new Thread(null, Footprint::fillStack, "deep-" + i, MIB);
            thread.setDaemon(true);
            thread.start();
        }
        deep.await();
        System.out.println("ready");
        Thread.sleep(120_000);
    }
}
