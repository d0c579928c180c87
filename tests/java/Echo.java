import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/**
 * A client and a server on loopback, with the blocking streams that JDBC drivers use. On JDK 8 and 11, their native
 * methods have a buffer of 64 KiB on the stack. The client is the main thread. Usage: Echo SECONDS
 */
public class Echo {
    static void query(InputStream in, OutputStream out, byte[] bytes) throws IOException {
        out.write(bytes, 0, 100);
        in.read(bytes);
    }

    static void serve(Socket socket) {
        try {
            byte[] bytes = new byte[512];
            InputStream in = socket.getInputStream();
            OutputStream out = socket.getOutputStream();
            for (int size; (size = in.read(bytes)) > 0; ) out.write(bytes, 0, size);
        } catch (IOException closed) {
            return;
        }
    }

    public static void main(String[] args) throws Exception {
        long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L, queries = 0;
        InetAddress loopback = InetAddress.getByName("127.0.0.1");
        ServerSocket listener = new ServerSocket(0, 1, loopback);
        try (Socket client = new Socket(loopback, listener.getLocalPort())) {
            Socket accepted = listener.accept();
            new Thread(() -> serve(accepted), "server").start();
            byte[] bytes = new byte[512];
            InputStream in = client.getInputStream();
            OutputStream out = client.getOutputStream();
            for (; System.nanoTime() < end; queries++) {
                if (queries == 20_000) System.out.println("ready");
                query(in, out, bytes);
            }
        }
        System.out.println("queries " + queries);
    }
}
