/**
 * One method called from two lines, with 75% and 25% of the time. Prints "lines METHOD:LINE;..." for each of the two
 * stacks, as the JVM itself has them. middle and inner get inlined.
 * Usage: Lines SECONDS, with the flags -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Lines::spin
 */
public class Lines {
    static volatile double sink = 3;
    static boolean tells = true;

    public static void main(String[] args) {
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
        for (int round = 0; System.nanoTime() < end; round++) {
            outer(round < 20_000 ? 1 : 5_000);
            tells = false;
            if (round == 20_000) System.out.println("ready");
        }
    }

    static void outer(int steps) {
        middle(3 * steps);
        sink++;
        middle(steps);
    }

    static void middle(int steps) {
        sink--;
        inner(steps);
    }

    static void inner(int steps) {
        spin(steps);
    }

    static void spin(int steps) {
        if (tells) tell();
        for (int i = 0; i < steps; i++) sink = 7.25 / sink + 1.5;
    }

    static void tell() {
        StringBuilder stack = new StringBuilder("lines ");
        StackTraceElement[] frames = new Throwable().getStackTrace();
        for (int i = frames.length - 1; i > 1; i--)
            stack.append("Lines." + frames[i].getMethodName() + ":" + frames[i].getLineNumber() + ";");
        System.out.println(stack);
    }
}
