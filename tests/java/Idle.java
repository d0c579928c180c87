import java.lang.instrument.Instrumentation;

/**
 * A JVM with one compiled method, Idle.work, that then sleeps. It doubles as a Java agent.
 * Usage: Idle SECONDS, with the flag -Xbatch
 */
public class Idle {
    static long sink;

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 20_000; i++) sink += work(i);
        System.out.println("ready");
        Thread.sleep((long) (Double.parseDouble(args[0]) * 1000));
    }

    static long work(long x) { return x * x + sink; }

    public static void agentmain(String options, Instrumentation instrumentation) {
        System.out.println("java agent got " + options);
    }
}
