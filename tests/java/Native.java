import java.io.File;

/** Loads a library once it exists, and then works in it. Usage: Native SECONDS LIBRARY */
public class Native {
    static native void spin();

    public static void main(String[] args) throws Exception {
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
        System.out.println("ready");
        while (!new File(args[1]).exists() && System.nanoTime() < end) continue;
        System.load(args[1]);
        System.out.println("loaded");
        while (System.nanoTime() < end) spin();
    }
}
