import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.lang.ref.WeakReference;
import java.security.ProtectionDomain;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * A Java agent that keeps redefining the classes of Javac and Churn, which makes their methods obsolete and
 * throws their compiled code away. Prints "redefined NAME" for each. Usage: -javaagent:redefiner.jar=SEED
 */
public class Redefiner implements ClassFileTransformer {
    static final class Seen {
        String name;
        WeakReference<ClassLoader> loader;
    }

    // Not getAllLoadedClasses, which on JDK 8 draws warnings from -Xcheck:jni.
    final List<Seen> classes = new CopyOnWriteArrayList<>();

    public static void premain(String seed, Instrumentation vm) {
        Redefiner redefiner = new Redefiner();
        Random random = new Random(Long.parseLong(seed));
        vm.addTransformer(redefiner);
        Thread thread = new Thread(() -> {
            try {
                for (;;) {
                    long start = System.nanoTime();
                    redefiner.redefineOne(vm, random);
                    // Each one stops the world. On a busy machine the program must still get on.
                    Thread.sleep(100 + 5 * (System.nanoTime() - start) / 1_000_000);
                }
            } catch (InterruptedException | UnmodifiableClassException e) {
                throw new IllegalStateException(e);
            }
        }, "redefiner");
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
        if (name != null && (name.startsWith("com/sun/tools/javac/") || name.startsWith("Phase") || name.equals("Churn"))) {
            Seen seen = new Seen();
            seen.name = name.replace('/', '.');
            seen.loader = new WeakReference<>(loader);
            classes.add(seen);
        }
        return null;
    }

    void redefineOne(Instrumentation vm, Random random) throws UnmodifiableClassException {
        classes.removeIf(seen -> seen.loader.get() == null);
        if (classes.isEmpty()) return;
        Seen chosen = classes.get(random.nextInt(classes.size()));
        try {
            vm.retransformClasses(Class.forName(chosen.name, false, chosen.loader.get()));
            System.out.println("redefined " + chosen.name);
        } catch (ClassNotFoundException notYetOrNoLonger) {
            // Another one's turn comes soon.
        }
    }
}
