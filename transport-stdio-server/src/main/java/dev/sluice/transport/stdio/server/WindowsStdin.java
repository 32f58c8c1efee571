package dev.sluice.transport.stdio.server;

import java.io.IOException;
import java.io.InputStream;

/**
 * The process's stdin on Windows, where the JDK cannot end a read from another thread: closing a channel waits until
 * the read returns. So a close never touches the stream during a read, and leaves it to the reader to close it.
 */
final class WindowsStdin extends InputStream {

    private final InputStream in;

    // Guarded by this.
    private boolean reading;
    private boolean closed;

    WindowsStdin(InputStream in) {
        this.in = in;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        beginRead();
        try {
            return in.read(bytes, offset, length);
        } finally {
            endRead();
        }
    }

    @Override
    public int read() {
        throw new UnsupportedOperationException("Stdin is read a buffer at a time");
    }

    @Override
    public synchronized void close() throws IOException {
        closed = true;
        if (!reading) {
            in.close();
        }
    }

    private synchronized void beginRead() throws IOException {
        if (closed) {
            throw new IOException("Stdin is closed");
        }
        reading = true;
    }

    private synchronized void endRead() throws IOException {
        reading = false;
        if (closed) {
            in.close();
        }
    }
}
