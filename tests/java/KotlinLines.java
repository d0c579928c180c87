import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.concurrent.locks.LockSupport;

/**
 * Runs three classes with line numbers as Kotlin's compiler writes them, which spares the tests that compiler. Each
 * has a method run, which calls own() from its line 12, near() from line 3 of an inline function in the same file,
 * far() from one in another file that is called in line 14, and lost() from a line that the SMAP leads nowhere.
 * Their source has 20 lines, and a second method starts in line 18.
 *
 *   Recent  has the SMAP as an attribute and in its constant pool, as from Kotlin 1.8
 *   Old     has only the attribute
 *   Plain   has no SMAP, so its numbers are right as they are
 *
 * For each class, a thread of that name also waits in far(). Usage: KotlinLines SECONDS
 */
public class KotlinLines extends ClassLoader {
    static final String SMAP = "SMAP\nShop.kt\nKotlin\n"
        + "*S Kotlin\n*F\n+ 1 Shop.kt\nShopKt\n+ 2 Util.kt\nutil/UtilKt\n+ 3 fake.kt\nkotlin/jvm/internal/FakeKt\n"
        + "*L\n1#1,20:1\n2#1,2:21\n7#2,3:23\n1#3:26\n"
        + "*S KotlinDebug\n*F\n+ 1 Shop.kt\nShopKt\n*L\n13#1:21,2\n14#1:23,3\n*E\n";
    static final String[] CALLEES = {"own", "near", "far", "lost"};
    static final int[] LINES = {12, 22, 24, 26};

    static volatile Object sink;
    static volatile int size = 1;

    public static void own() { work(); }
    public static void near() { work(); }
    public static void lost() { work(); }

    public static void far() {
        while (Thread.currentThread().isDaemon()) LockSupport.park();
        work();
    }

    static void work() {
        for (int i = 0; i < size; i++) sink = new long[32];
    }

    public static void main(String[] args) throws Exception {
        Runnable[] classes = {load("Recent", true, true), load("Old", true, false), load("Plain", false, false)};
        for (Runnable each : classes) {
            Thread waiter = new Thread(each, each.getClass().getName());
            waiter.setDaemon(true);
            waiter.start();
            while (waiter.getState() != Thread.State.WAITING) Thread.sleep(1);
        }
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
        for (int round = 0; System.nanoTime() < end; round++) {
            for (Runnable each : classes) each.run();
            if (round == 5_000) {
                size = 2_000;
                System.out.println("ready");
            }
        }
    }

    static Runnable load(String name, boolean hasAttribute, boolean hasCopy) throws Exception {
        KotlinLines loader = new KotlinLines();
        byte[] bytes = loader.write(name, hasAttribute, hasCopy);
        return (Runnable) loader.defineClass(name, bytes, 0, bytes.length).getConstructor().newInstance();
    }

    final ByteArrayOutputStream poolBytes = new ByteArrayOutputStream(), bodyBytes = new ByteArrayOutputStream();
    final DataOutputStream pool = new DataOutputStream(poolBytes), body = new DataOutputStream(bodyBytes);
    int poolCount = 1;

    int text(String text) throws IOException {
        pool.write(1);
        pool.writeUTF(text);
        return poolCount++;
    }

    int constant(int tag, int... parts) throws IOException {
        pool.write(tag);
        for (int part : parts) pool.writeShort(part);
        return poolCount++;
    }

    int type(String name) throws IOException { return constant(7, text(name)); }

    int method(String owner, String name) throws IOException {
        return constant(10, type(owner), constant(12, text(name), text("()V")));
    }

    void shorts(int... values) throws IOException {
        for (int value : values) body.writeShort(value);
    }

    /** lines holds pairs of a bytecode index and a line. */
    void writeMethod(String name, byte[] code, int... lines) throws IOException {
        shorts(1, text(name), text("()V"), 1, text("Code"), 0, 20 + code.length + 2 * lines.length, 1, 1, 0, code.length);
        body.write(code);
        shorts(0, 1, text("LineNumberTable"), 0, 2 + 2 * lines.length, lines.length / 2);
        shorts(lines);
    }

    byte[] write(String name, boolean hasAttribute, boolean hasCopy) throws IOException {
        final byte aload0 = 0x2a, invokeSpecial = (byte) 0xb7, invokeStatic = (byte) 0xb8, end = (byte) 0xb1;
        shorts(0x21, type(name), type("java/lang/Object"), 1, type("java/lang/Runnable"), 0, 2);
        writeMethod("<init>", new byte[] {aload0, invokeSpecial, 0, (byte) method("java/lang/Object", "<init>"), end}, 0, 18);
        byte[] code = new byte[3 * CALLEES.length + 1];
        int[] lines = new int[2 * CALLEES.length];
        for (int i = 0; i < CALLEES.length; i++) {
            code[3 * i] = invokeStatic;
            code[3 * i + 2] = (byte) method("KotlinLines", CALLEES[i]);
            lines[2 * i] = 3 * i;
            lines[2 * i + 1] = LINES[i];
        }
        code[code.length - 1] = end;
        writeMethod("run", code, lines);
        shorts(hasAttribute ? 2 : 1, text("SourceFile"), 0, 2, text("Shop.kt"));
        if (hasCopy) text(SMAP);
        if (hasAttribute) {
            shorts(text("SourceDebugExtension"), 0, SMAP.length());
            body.writeBytes(SMAP);
        }

        ByteArrayOutputStream file = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(file);
        out.writeLong(0xcafebabe_0000_0034L);
        out.writeShort(poolCount);
        poolBytes.writeTo(out);
        bodyBytes.writeTo(out);
        return file.toByteArray();
    }
}
