package dev.sluice.transport.internal.memory;

import dev.sluice.transport.internal.concurrent.Deadline;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;

/** A bounded pipe in memory. The JDK's piped streams poll, and fail once a thread that used them has ended. */
final class Pipe {

    private static final int CAPACITY = 1024 * 1024;

    private final Queue<ByteBuffer> chunks = new ArrayDeque<>();
    private int size;
    private boolean closed;
    private boolean readingStopped;

    /** Fails writes from now on, and ends the input after what was written. */
    synchronized void close() {
        closed = true;
        notifyAll();
    }

    synchronized boolean isClosed() {
        return closed;
    }

    /** Makes a read that waits for bytes return with none. */
    synchronized void stopReading() {
        readingStopped = true;
        notifyAll();
    }

    InputStream in() {
        return new InputStream() {
            @Override
            public int read() {
                byte[] one = new byte[1];
                return take(one, 0, 1) < 1 ? -1 : Byte.toUnsignedInt(one[0]);
            }

            @Override
            public int read(byte[] bytes, int offset, int length) {
                return take(bytes, offset, length);
            }
        };
    }

    OutputStream out() {
        return new OutputStream() {
            @Override
            public void write(int b) throws IOException {
                put(new byte[] {(byte) b});
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                put(Arrays.copyOfRange(bytes, offset, offset + length));
            }
        };
    }

    private synchronized void put(byte[] bytes) throws IOException {
        Deadline.waitUntil(this, () -> closed || size == 0 || size + bytes.length <= CAPACITY);
        if (closed) {
            throw new IOException("The other end has closed");
        }
        chunks.add(ByteBuffer.wrap(bytes));
        size += bytes.length;
        notifyAll();
    }

    private synchronized int take(byte[] bytes, int offset, int length) {
        Deadline.waitUntil(this, () -> closed || readingStopped || size > 0);
        if (size == 0) {
            return closed ? -1 : 0;
        }
        int count = Math.min(length, size);
        int taken = 0;
        while (taken < count) {
            ByteBuffer chunk = chunks.element();
            int piece = Math.min(count - taken, chunk.remaining());
            chunk.get(bytes, offset + taken, piece);
            taken += piece;
            if (!chunk.hasRemaining()) {
                chunks.remove();
            }
        }
        size -= count;
        notifyAll();
        return count;
    }
}
