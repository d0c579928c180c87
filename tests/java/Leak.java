import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Holds 20 MB of native memory, most of it allocated by compiled code in Leak.grab, and then sleeps.
 * Usage: Leak SECONDS, with the flags -Xbatch -XX:TieredStopAtLevel=1
 */
public class Leak {
    static final List<ByteBuffer> held = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 5_000; i++) grab();
        System.out.println("ready");
        Thread.sleep(Long.parseLong(args[0]) * 1000);
    }

    static void grab() { held.add(ByteBuffer.allocateDirect(4096)); }
}
