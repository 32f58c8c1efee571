package dev.sluice.compatibility.windows;

import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;

/** The child of a {@link RelayedChild}. It joins its stdin and stdout to a port, and exits when either ends. */
final class Relay {

    /** Small, so that a test which stops reading soon makes the transport's writes wait. */
    static final int BUFFER_BYTES = 16 * 1024;

    private Relay() {}

    public static void main(String[] args) throws IOException {
        Socket socket = new Socket();
        socket.setSendBufferSize(BUFFER_BYTES);
        socket.setReceiveBufferSize(BUFFER_BYTES);
        socket.setTcpNoDelay(true);
        socket.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0])));
        InputStream fromTest = socket.getInputStream();
        new Thread(() -> copyAndExit(fromTest, new FileOutputStream(FileDescriptor.out))).start();
        copyAndExit(new FileInputStream(FileDescriptor.in), socket.getOutputStream());
    }

    private static void copyAndExit(InputStream from, OutputStream to) {
        try (to) {
            from.transferTo(to);
        } catch (IOException otherEndHasGone) {
            // That ends the relay too.
        }
        Runtime.getRuntime().halt(3);
    }
}
