import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.*;
import java.util.regex.Pattern;

/**
 * Judges the folded stacks of the main thread, and of the virtual threads of Thaws, against the bytecode on its own class path. Prints each fault with its count and
 * an example, and then "SAMPLES WRONG BROKEN". Usage: Oracle MAIN_CLASS FILE
 *
 * A stack is wrong if a caller's bytecode has no call that can reach the next frame, if a stub stands between two Java frames or under
 * another method than its own, if it mixes two alternating paths, or if it has no marker and does not start at main. The oracle cannot
 * judge native callers, or calls made by lambdas' classes and java.lang.invoke. It takes overloads for one method.
 */
public class Oracle {
    /** Hidden classes have an address or a number in their name. Native clones are like f.part.0 or f.cold. */
    static final Pattern JAVA = Pattern.compile("(?!.*\\.(part|isra|constprop|cold|so|localalias)\\b)[\\w$./+]+\\.[\\w$<>]+");
    static final Map<String, Boolean> IS_JAVA = new HashMap<>(), IS_POSSIBLE = new HashMap<>();
    static final Map<Pattern, Map<String, Boolean>> MATCHES = new HashMap<>();
    static final String ENTRY = "jdk.internal.vm.Continuation.enterSpecial", ON_HEAP = "[frames on the heap]";
    static final Pattern LINKER = Pattern.compile("java\\.lang\\.invoke\\..*");

    /** A skipped caller of a stub leaves a possible stack behind, so these say whose work some stubs are. */
    static final String[][] OWNERS = {
        {"(?i).*(libmPow|libmExp|libmLog|SharedRuntime::d(pow|exp|log)).*", "power"},
        {"(?i).*(libm(Sin|Cos|Tan)|SharedRuntime::d(sin|cos|tan)).*", "angles"},
        {".*updateBytesCRC32.*", "checksum"},
        {".*sha256_implCompress.*", "digest"},
        {".*itable stub.*", "byInterface"},
        {".*vtable stub.*", "byClass"},
        // C1 notes no scope for this call, so inlining can hide its caller.
        {".*slow_subtype_check.*", System.getenv("INLINES") == null ? "test|store" : "test|store|run"},
    };

    /** The two paths of Thaws, of Gaps, and of Echo. Each has names of its own in both its older frames and its newer ones. */
    static final Pattern[][] RIVALS = {
        {Pattern.compile("Thaws\\.left.*"), Pattern.compile("Thaws\\.right.*")},
        {Pattern.compile("Gaps\\.left.*|left_work"), Pattern.compile("Gaps\\.right.*|right_work")},
        {Pattern.compile(".*(SocketInputStream.(read|socketRead0))|(__libc_)?recv|tcp_recvmsg"),
         Pattern.compile(".*(SocketOutputStream.(write|socketWrite0))|(__libc_)?send|tcp_sendmsg")},
    };

    public static void main(String[] args) throws Exception {
        long samples = 0, wrong = 0, broken = 0;
        Map<String, Long> faults = new HashMap<>();
        Map<String, String> examples = new HashMap<>();
        for (String line : Files.readAllLines(Paths.get(args[1]))) {
            boolean isVirtual = line.startsWith("ForkJoinPool") && line.contains(";Thaws.");
            if (!line.startsWith("main;") && !isVirtual) continue;
            int space = line.lastIndexOf(' ');
            long count = Long.parseLong(line.substring(space + 1));
            List<String> frames = Arrays.asList(line.substring(line.indexOf(';') + 1, space).split(";"));
            boolean isBroken = frames.get(0).equals("[broken stack]") || frames.get(0).equals("[truncated]");
            if (!isBroken && !line.contains("call_stub") && !line.contains(";JavaMain")) continue;
            if (isVirtual) {
                frames = frames.subList(Math.max(frames.indexOf(ENTRY), frames.indexOf(ON_HEAP)) + 1, frames.size());
                isBroken |= line.contains(ON_HEAP);
            }
            String fault = faultOf(frames, isBroken ? null : isVirtual ? "jdk.internal.vm.Continuation.enter" : args[0] + ".main");
            if (fault == null && isVirtual && !isBroken) fault = faultOfDepth(frames);
            samples += count;
            if (fault != null) wrong += count;
            else if (isBroken) broken += count;
            else continue;
            String label = fault != null ? "wrong: " + fault : "broken: " + frames.get(Math.min(1, frames.size() - 1));
            faults.merge(label, count, Long::sum);
            examples.put(label, String.join(";", frames.subList(Math.max(0, frames.size() - 12), frames.size())));
        }
        faults.entrySet().stream().sorted(Map.Entry.<String, Long>comparingByValue().reversed())
            .forEach(fault -> System.out.println(fault.getValue() + " " + fault.getKey() + "\t" + examples.get(fault.getKey())));
        System.out.println(samples + " " + wrong + " " + broken);
    }

    /** Null if the stack is possible. The frames of a broken one, whose root is null, must be right as far as they go. */
    static String faultOf(List<String> frames, String root) {
        String caller = null, between = null;
        boolean isEntered = false;
        for (Pattern[] rivals : RIVALS)
            if (has(frames, rivals[0]) && has(frames, rivals[1])) return "parts of two paths";
        for (String frame : frames) {
            if (!IS_JAVA.computeIfAbsent(frame, name -> JAVA.matcher(name).matches())) {
                if (caller != null && between == null && !isOwner(caller, frame)) return caller + " > " + frame;
                // An interpreted frame whose name is in doubt can be any method.
                isEntered |= frame.contains("call_stub") || frame.equals("Interpreter") || frame.equals("[unknown Java code]");
                if (frame.equals("Interpreter")) root = null;
                between = frame;
                continue;
            }
            if (caller == null && root != null && !frame.equals(root)) return "starts at " + frame;
            if (caller != null && !isEntered && between != null) return caller + " > " + between + " > " + frame;
            if (caller != null && !isEntered && !isPossible(caller, frame)) return caller + " > " + frame;
            caller = frame;
            between = null;
            isEntered = false;
        }
        return caller == null && root != null ? "no Java frame" : null;
    }

    /** A recursion with a frame too many or too few has only possible calls, but each leaf of Thaws has a known depth. */
    static String faultOfDepth(List<String> frames) {
        int depth = Collections.frequency(frames, "Thaws.descend");
        boolean isDeep = frames.contains("Thaws.bottom"), isHalfway = frames.contains("Thaws.halfway");
        return (isDeep && depth != 41) || (isHalfway && depth != 21) ? depth + " frames of Thaws.descend" : null;
    }

    static boolean has(List<String> frames, Pattern pattern) {
        for (String frame : frames)
            if (MATCHES.computeIfAbsent(pattern, key -> new HashMap<>()).computeIfAbsent(frame, name -> pattern.matcher(name).matches()))
                return true;
        return false;
    }

    static boolean isOwner(String caller, String stub) {
        if (!caller.startsWith("Hazards$Intrinsics.") && !caller.startsWith("Hazards$Stubs.") && !caller.startsWith("Hazards.")) return true;
        for (String[] owner : OWNERS)
            if (stub.matches(owner[0])) return nameOf(caller).matches(owner[1]);
        return true;
    }

    static boolean isPossible(String caller, String callee) {
        return IS_POSSIBLE.computeIfAbsent(caller + ";" + callee, edge -> canCall(caller, callee));
    }

    static boolean canCall(String caller, String callee) {
        Bytecode from = Bytecode.of(classOf(caller)), to = Bytecode.of(classOf(callee));
        // These jump to whatever a method handle names, and generated classes have no file to read.
        if (from == null || LINKER.matcher(caller).matches()) return true;
        for (Bytecode.Call call : from.calls.getOrDefault(nameOf(caller), Collections.emptyList())) {
            if (call.owner.matches("java/lang/invoke/(Method|Var)Handle") && LINKER.matcher(callee).matches()) return true;
            if (!call.name.equals(nameOf(callee))) continue;
            Bytecode owner = Bytecode.of(call.owner);
            // A class can implement an interface with a method that it inherits from an unrelated one.
            if (to == null || owner == null || owner.isInterface || to.isInterface) return true;
            if (Bytecode.inherits(classOf(callee), call.owner) || Bytecode.inherits(call.owner, classOf(callee))) return true;
        }
        return false;
    }

    static String classOf(String frame) { return frame.substring(0, frame.lastIndexOf('.')).replace('.', '/'); }

    static String nameOf(String frame) { return frame.substring(frame.lastIndexOf('.') + 1); }
}
