import java.lang.instrument.Instrumentation;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.security.MessageDigest;
import java.util.zip.CRC32;
import java.util.zip.Deflater;

/**
 * Code whose stacks are hard to walk. Each kind is a class, and they take equal turns. No method here calls itself, and
 * each has one caller, so the bytecode says what its stack is; only ping and pong alternate.
 * Usage: -javaagent:hazards.jar Hazards SECONDS [KIND...]
 */
public class Hazards {
    static final String[] KINDS = {
        "Exceptions", "NullChecks", "Deopts", "Loops", "Intrinsics", "Stubs", "Adapters", "Natives", "Spawns"};
    static final long TURN = 40_000_000;
    static Instrumentation vm;
    static int sink;

    public static void premain(String options, Instrumentation given) { vm = given; }

    public static void main(String[] args) throws Throwable {
        String[] kinds = args.length > 1 ? java.util.Arrays.copyOfRange(args, 1, args.length) : KINDS;
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
        for (int round = 0; System.nanoTime() < end; round++) {
            if (round == 2) System.out.println("ready");
            for (String kind : kinds)
                for (long next = System.nanoTime() + TURN; System.nanoTime() < next; ) turn(kind);
        }
    }

    static void turn(String kind) throws Throwable {
        switch (kind) {
            case "Exceptions": Exceptions.run(); break;
            case "NullChecks": NullChecks.run(); break;
            case "Deopts": Deopts.run(); break;
            case "Loops": Loops.run(); break;
            case "Intrinsics": Intrinsics.run(); break;
            case "Stubs": Stubs.run(); break;
            case "Adapters": Adapters.run(); break;
            case "Natives": Natives.run(); break;
            case "Spawns": Spawns.run(); break;
            default: throw new IllegalArgumentException(kind);
        }
    }

    static class Exceptions {
        static void run() {
            for (int i = 0; i < 1000; i++) sink += Throws.a(i) + catcher(i);
        }
        static int catcher(int x) { try { return cleaner(x); } catch (IllegalStateException e) { return 0; } }
        static int cleaner(int x) { try { return locker(x); } finally { sink++; } }
        static synchronized int locker(int x) { return interpretedThrower(x) + 1; }
        static int interpretedThrower(int x) { return thrower(x) + 1; }
        static int thrower(int x) { if (x % 4 == 0) throw Throws.FAILURE; return x; }
    }

    /** Faults that the JVM's signal handler turns into exceptions. */
    static class NullChecks {
        static final int[] SOME = {1};
        static void run() {
            for (int i = 0; i < 1000; i++) sink += catcher(i % 50 == 0 ? null : SOME, i % 70);
        }
        static int catcher(int[] array, int x) {
            try { return reader(array) + divider(x); } catch (NullPointerException | ArithmeticException e) { return 0; }
        }
        static int reader(int[] array) { return array.length; }
        static int divider(int x) { return 1000 / x; }
    }

    /** Compiled frames that meet a branch they have never seen, and whose class is redefined under them. */
    static class Deopts {
        static void run() throws Exception {
            for (int i = 0; i < 400; i++) sink += ping(60, 0);
            sink += ping(60, 1) + ping(60, 2);
        }
        static int ping(int depth, int surprise) throws Exception { return pong(depth, surprise) + (surprise == 1 ? sink : 1); }
        static int pong(int depth, int surprise) throws Exception {
            if (depth == 0 && surprise == 2) vm.retransformClasses(Deopts.class);
            return depth == 0 ? 0 : ping(depth - 1, surprise) + 1;
        }
    }

    /** Redefinition makes the loop start in the interpreter again, and so be replaced on the stack each time. */
    static class Loops {
        static void run() throws Exception {
            vm.retransformClasses(Loops.class);
            for (int i = 0; i < 4; i++) sink += loop();
        }
        static int loop() {
            int sum = 0;
            for (int i = 0; i < 150_000; i++) sum += body(i);
            return sum;
        }
        static int body(int x) { return x * 31 >> 3; }
    }

    static class Intrinsics {
        static final byte[] FROM = new byte[2000], TO = new byte[2000];
        static void run() throws Exception {
            for (int i = 0; i < 500; i++) sink += power(i + 0.5) + angles(i * 1.5) + copy(i) + checksum(i) + search(i);
            sink += digest();
        }
        static int power(double x) { return (int) (Math.pow(x, 1.7) + Math.exp(x / 500) + Math.log(x)); }
        static int angles(double x) { return (int) (Math.sin(x) + Math.cos(x) + Math.tan(x)); }
        static int copy(int size) { System.arraycopy(FROM, 0, TO, 1, size * 3); return TO[size]; }
        static int checksum(int size) {
            CRC32 crc = new CRC32();
            crc.update(FROM, 0, size);
            return (int) crc.getValue();
        }
        static final String[] WORDS = {"a/b", "java/util/List", "x", "module-info", "some.longer.name.of.a.Class"};
        static int search(int i) {
            int found = 0;
            for (String word : WORDS) found += word.indexOf(WORDS[i % 3]) + word.indexOf("il/");
            return found;
        }
        static int digest() throws Exception { return MessageDigest.getInstance("SHA-256").digest(FROM)[0]; }
    }

    /** Dispatch, checks of types, allocation, barriers and locks. */
    static class Stubs {
        interface Shape { int sides(); }
        interface Round {}
        abstract static class Base implements Shape { abstract int corners(); }
        static class Dot extends Base implements Round { public int sides() { return 0; } int corners() { return 0; } }
        static class Line extends Base { public int sides() { return 1; } int corners() { return 2; } }
        static class Box extends Base { public int sides() { return 4; } int corners() { return 4; } }
        static final Base[] SHAPES = {new Dot(), new Line(), new Box()};
        static final Shape[] KEPT = new Shape[64];
        static Object last;

        static void run() {
            for (int i = 0; i < 3000; i++) {
                Base shape = SHAPES[i % 3];
                sink += byInterface(shape) + byClass(shape) + test(shape) + store(shape, i) + allocate(i);
            }
        }
        static int byInterface(Shape shape) { return shape.sides(); }
        static int byClass(Base shape) { return shape.corners(); }
        static int test(Object shape) { return (shape instanceof Round ? 1 : 0) + (shape instanceof Shape ? 1 : 0); }
        static int store(Shape shape, int i) { synchronized (shape) { KEPT[i % 64] = shape; } return 1; }
        static int allocate(int i) { last = i % 16 == 0 ? new int[2][3] : new int[i % 8]; return 1; }
    }

    /** The tests keep methods named interpreted* from the compilers. Arguments on the stack make adapters move it. */
    static class Adapters {
        static final MethodHandle HANDLE = handle();
        static MethodHandle handle() {
            try {
                return MethodHandles.lookup().findStatic(Adapters.class, "handled", MethodType.methodType(int.class, int.class));
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException(e);
            }
        }
        static void run() throws Throwable {
            for (int i = 0; i < 3000; i++) sink += outer(i) + byHandle(i);
        }
        static int outer(int x) { return interpretedWide(x, 1, 2, 3, 4, 5, 6, 7, 8.0) + 1; }
        static int interpretedWide(int a, long b, int c, long d, int e, int f, int g, long h, double i) {
            return wide(a, b, c, d, e, f, g, h, i) + 1;
        }
        static int wide(int a, long b, int c, long d, int e, int f, int g, long h, double i) {
            return interpretedNarrow(a + g) + (int) h;
        }
        static int interpretedNarrow(int x) { return x + 1; }
        static int byHandle(int x) throws Throwable { return (int) HANDLE.invokeExact(x); }
        static int handled(int x) { return x + 2; }
    }

    /** Into native code, briefly and for long, and by reflection from there back into Java. */
    static class Natives {
        static void run() throws Exception {
            Method method = Natives.class.getDeclaredMethod("calledBack");
            for (int i = 0; i < 300; i++) sink += brief() + reflect(method);
            sink += compress();
        }
        static int brief() { return java.lang.reflect.Array.getInt(NullChecks.SOME, 0) + (int) Runtime.getRuntime().maxMemory(); }
        static int reflect(Method method) throws Exception { return (Integer) method.invoke(null); }
        static int calledBack() { return 1; }
        static int compress() {
            Deflater deflater = new Deflater(1);
            deflater.setInput(Intrinsics.FROM);
            deflater.finish();
            int size = deflater.deflate(new byte[100]);
            deflater.end();
            return size;
        }
    }

    static class Spawns {
        static void run() throws Exception { sink += new ProcessBuilder("/bin/true").start().waitFor(); }
    }
}
