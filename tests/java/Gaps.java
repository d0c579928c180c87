/**
 * Stacks whose older frames the kernel's copy does not reach. Two paths of equal depth, left and right, take turns every
 * few microseconds, and each ends in a leaf of its own: a stack that has parts of both is wrong. The native half is
 * tests/e2e/fixtures/gaps.c. The kinds take equal turns. Each second it prints its calls.
 * Usage: -Dlibrary=FILE Gaps SECONDS [KIND...]
 */
public class Gaps {
    static final String[] KINDS = {"plain", "stale", "buffered", "otherStack", "callBack", "deep"};
    static final long TURN = 20_000_000, SECOND = 1_000_000_000;
    static final int DEEP = 2500;
    static volatile long sink;
    static String kind;

    static native void plain(boolean isLeft);
    static native void roomy(boolean isLeft);
    static native void buffered(boolean isLeft);
    static native void otherStack(boolean isLeft);
    static native void callBack(boolean isLeft);
    static native void forever();

    static void leftLeaf() { for (int i = 0; i < 300; i++) sink++; }
    static void rightLeaf() { for (int i = 0; i < 300; i++) sink--; }

    static void leaf(boolean isLeft) {
        if (isLeft) leftLeaf();
        else rightLeaf();
    }

    static void descend(int depth, boolean isLeft) {
        if (depth > 0) descend(depth - 1, isLeft);
        else for (int i = 0; i < 20; i++) leaf(isLeft);
    }

    /** The variables of one side's native call come to lie over the frames that the other side has left. */
    static void nest(int depth, boolean isLeft) {
        if (depth > 0) nest(depth - 1, isLeft);
        else roomy(isLeft);
    }

    static void cross(boolean isLeft) {
        switch (kind) {
            case "plain": plain(isLeft); break;
            case "stale": nest(isLeft ? 5 : 0, isLeft); break;
            case "buffered": buffered(isLeft); break;
            case "otherStack": otherStack(isLeft); break;
            case "callBack": callBack(isLeft); break;
            case "deep": descend(DEEP, isLeft); break;
            case "forever": System.out.println("ready"); forever(); break;
            default: throw new IllegalArgumentException(kind);
        }
    }

    static void left() { cross(true); }
    static void right() { cross(false); }

    public static void main(String[] args) {
        System.load(System.getProperty("library"));
        long end = System.nanoTime() + Long.parseLong(args[0]) * SECOND;
        long calls = 0, nextReport = System.nanoTime() + SECOND;
        for (int round = 0; System.nanoTime() < end; round++) {
            if (round == 3) System.out.println("ready");
            for (String next : args.length > 1 ? java.util.Arrays.copyOfRange(args, 1, args.length) : KINDS) {
                kind = next;
                for (long turnEnd = System.nanoTime() + TURN; System.nanoTime() < turnEnd; calls += 2) {
                    left();
                    right();
                }
            }
            long late = System.nanoTime() - nextReport;
            if (late < 0) continue;
            System.out.println("calls " + calls * SECOND / (SECOND + late));
            calls = 0;
            nextReport += SECOND + late;
        }
    }
}
