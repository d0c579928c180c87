import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.*;

/** What a class file says of its methods' calls. Overloads count as one method, since frames have no signatures. */
final class Bytecode {
    static final class Call {
        String owner, name;
    }

    static final String DYNAMIC = "java/lang/invoke/MethodHandle";
    private static final Map<String, Bytecode> KNOWN = new HashMap<>();

    final Map<String, List<Call>> calls = new HashMap<>();
    final List<String> parents = new ArrayList<>();
    boolean isInterface;
    private String[] texts;
    private int[] first, second;

    /** Null for a class that has no file, such as a lambda's. */
    static Bytecode of(String name) {
        if (!KNOWN.containsKey(name)) {
            try (InputStream in = ClassLoader.getSystemResourceAsStream(name + ".class")) {
                KNOWN.put(name, in == null ? null : new Bytecode(new DataInputStream(in)));
            } catch (IOException e) {
                throw new IllegalStateException(name, e);
            }
        }
        return KNOWN.get(name);
    }

    static boolean inherits(String child, String parent) {
        return child.equals(parent) || of(child) != null && of(child).parents.stream().anyMatch(p -> inherits(p, parent));
    }

    private Bytecode(DataInputStream in) throws IOException {
        in.readLong();
        readConstants(in);
        isInterface = (in.readUnsignedShort() & 0x200) != 0;
        in.readUnsignedShort();
        int parent = in.readUnsignedShort();
        if (parent != 0) parents.add(texts[first[parent]]);
        for (int i = in.readUnsignedShort(); i > 0; i--) parents.add(texts[first[in.readUnsignedShort()]]);
        readMembers(in); // fields
        readMembers(in);
    }

    private void readConstants(DataInputStream in) throws IOException {
        int count = in.readUnsignedShort();
        texts = new String[count];
        first = new int[count];
        second = new int[count];
        for (int i = 1; i < count; i++) {
            switch (in.readByte()) {
                case 1: texts[i] = in.readUTF(); break;
                case 5: case 6: in.readLong(); i++; break;
                case 7: case 8: case 16: case 19: case 20: first[i] = in.readUnsignedShort(); break;
                case 15: in.readByte(); in.readShort(); break;
                default: first[i] = in.readUnsignedShort(); second[i] = in.readUnsignedShort();
            }
        }
    }

    private void readMembers(DataInputStream in) throws IOException {
        for (int i = in.readUnsignedShort(); i > 0; i--) {
            in.readShort();
            List<Call> made = calls.computeIfAbsent(texts[in.readUnsignedShort()], name -> new ArrayList<>());
            in.readShort();
            for (int j = in.readUnsignedShort(); j > 0; j--) {
                String attribute = texts[in.readUnsignedShort()];
                byte[] bytes = new byte[in.readInt()];
                in.readFully(bytes);
                if (attribute.equals("Code"))
                    readCode(ByteBuffer.wrap(bytes, 8, ByteBuffer.wrap(bytes).getInt(4)).slice(), made);
            }
        }
    }

    private void readCode(ByteBuffer code, List<Call> made) {
        for (int at = 0; at < code.limit(); at += length(code, at)) {
            int op = code.get(at) & 0xff;
            if (op < 182 || op > 186) continue;
            int constant = code.getChar(at + 1);
            Call call = new Call();
            call.owner = op == 186 ? DYNAMIC : texts[first[first[constant]]];
            call.name = op == 186 ? "invoke" : texts[first[second[constant]]];
            made.add(call);
        }
    }

    private static int length(ByteBuffer code, int at) {
        int op = code.get(at) & 0xff, table = (at + 4) & ~3;
        if (op == 170) return table + 12 + 4 * (code.getInt(table + 8) - code.getInt(table + 4) + 1) - at;
        if (op == 171) return table + 8 + 8 * code.getInt(table + 4) - at;
        if (op == 196) return (code.get(at + 1) & 0xff) == 132 ? 6 : 4;
        if (op == 185 || op == 186 || op == 200 || op == 201) return 5;
        if (op == 197) return 4;
        if (op == 16 || op == 18 || op >= 21 && op <= 25 || op >= 54 && op <= 58 || op == 169 || op == 188) return 2;
        boolean hasShort = op == 17 || op == 19 || op == 20 || op == 132 || op >= 153 && op <= 168 || op >= 178 && op <= 184
            || op == 187 || op == 189 || op == 192 || op == 193 || op == 198 || op == 199;
        return hasShort ? 3 : 1;
    }
}
