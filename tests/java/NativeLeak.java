import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/**
 * NativeLeak [SECONDS]: the resident memory grows by some MB a second, with a flat heap, because exportReport keeps 40 Deflaters
 * a second and never ends them. The decoys free all that they take: gzipResponse has 20 times as many Deflaters, and thumbnail
 * has 40 MB at a time, which make most of the page faults.
 *
 * With -Dleaks=N it waits for the file "go", leaks N times without a pause, says "leaked BYTES", and goes on with the decoys.
 * With -Ddirect it leaks direct buffers in cachePage instead, beside a decoy that leaves its own to the collector.
 */
public class NativeLeak {
    /** What zlib takes for each stream, by the formula in zconf.h, and its state. */
    static final int DEFLATER_SIZE = (256 + 6) << 10;

    static final int PAGE_SIZE = 1 << 20;
    static final boolean IS_DIRECT = System.getProperty("direct") != null;
    static final List<Object> sessions = new ArrayList<>();
    static final byte[] in = new byte[2000], out = new byte[4000];
    static sun.misc.Unsafe unsafe;

    static Deflater deflate() {
        Deflater deflater = new Deflater();
        deflater.setInput(in);
        deflater.finish();
        deflater.deflate(out);
        return deflater;
    }

    static void gzipResponse() {
        deflate().end();
    }

    static void exportReport() {
        sessions.add(deflate());
    }

    static void cachePage() {
        sessions.add(ByteBuffer.allocateDirect(PAGE_SIZE));
    }

    static void sendFile() {
        ByteBuffer.allocateDirect(4 * PAGE_SIZE).put(in);
    }

    static void thumbnail() {
        long address = unsafe.allocateMemory(40 << 20);
        for (long i = 0; i < 40 << 20; i += 4096)
            unsafe.putByte(address + i, (byte) 1);
        unsafe.freeMemory(address);
    }

    static void serve(int request, int responses, boolean leaks) {
        for (int i = 0; i < responses; i++)
            gzipResponse();
        if (IS_DIRECT)
            sendFile();
        if (IS_DIRECT && request % 4 == 0)
            System.gc();
        if (leaks && IS_DIRECT)
            cachePage();
        else if (leaks)
            exportReport();
        if (request % (800 / responses) == 0)
            thumbnail();
    }

    public static void main(String[] args) throws Exception {
        Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (sun.misc.Unsafe) field.get(null);
        long end = System.nanoTime() + 1_000_000_000L * (args.length > 0 ? Integer.parseInt(args[0]) : 28);
        int leaks = Integer.getInteger("leaks", 0);
        serve(0, 20, false);
        System.out.println("ready");
        if (leaks > 0) {
            while (!Files.exists(Paths.get("go")))
                Thread.sleep(5);
            for (int request = 0; request < leaks; request++)
                serve(request, 4, true);
            System.out.println("leaked " + (long) leaks * (IS_DIRECT ? PAGE_SIZE : DEFLATER_SIZE));
        }
        for (int request = 0; System.nanoTime() < end; request++) {
            serve(request, 20, leaks == 0);
            Thread.sleep(23);
        }
    }
}
