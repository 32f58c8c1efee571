package dev.sluice.transport.stdio.server;

import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/**
 * The process's stdin, through a channel. A read on {@code System.in} cannot be ended from another thread, and a
 * thread left in one delays the JVM's exit. On a non-blocking stdin a read returns 0 where a stream would fail.
 */
final class ProcessStdin extends InputStream {

    private final FileChannel channel = new FileInputStream(FileDescriptor.in).getChannel();

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        return channel.read(ByteBuffer.wrap(bytes, offset, length));
    }

    @Override
    public int read() {
        throw new UnsupportedOperationException("Stdin is read a buffer at a time");
    }

    @Override
    public void close() {
        try {
            channel.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
