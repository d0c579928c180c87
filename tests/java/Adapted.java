/**
 * Spends much of its time in the adapters from compiled code to the interpreter, one of them for no arguments.
 * Usage: Adapted SECONDS, with the flags -Xbatch -XX:CompileCommand=exclude,Adapted::interpreted*
 */
public class Adapted {
    public static void main(String[] args) {
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
        for (int round = 0; round <= 500 || System.nanoTime() < end; round++) {
            compiled(args);
            if (round == 500) System.out.println("ready");
        }
    }

    static void compiled(Object o) {
        for (int i = 0; i < 1000; i++) {
            interpreted();
            interpreted(o, o, o, o, o, o, o, o, i, i);
        }
    }

    static void interpreted() {}

    static void interpreted(Object a, Object b, Object c, Object d, Object e, Object f, Object g, Object h, int i, long j) {}
}
