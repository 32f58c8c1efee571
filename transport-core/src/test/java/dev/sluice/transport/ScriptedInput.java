package dev.sluice.transport;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.concurrent.BlockingDeque;
import java.util.concurrent.LinkedBlockingDeque;
import java.util.concurrent.atomic.AtomicLong;
import tools.jackson.databind.JsonNode;

/** An input on which each read gives the next step of a script: some bytes, none, the end, or a failure. */
final class ScriptedInput extends InputStream {

    private static final Object END = new Object();

    private final BlockingDeque<Object> steps = new LinkedBlockingDeque<>();
    private final AtomicLong bytesRead = new AtomicLong();
    private volatile boolean staysOpen;

    ScriptedInput give(String text) {
        return give(text.getBytes(UTF_8));
    }

    ScriptedInput give(byte[] bytes) {
        steps.add(ByteBuffer.wrap(bytes));
        return this;
    }

    ScriptedInput give(JsonNode message) {
        steps.add(JsonLines.encode(message));
        return this;
    }

    ScriptedInput end() {
        steps.add(END);
        return this;
    }

    ScriptedInput fail(Throwable failure) {
        steps.add(failure);
        return this;
    }

    /** Makes it ignore a close, so that only an interrupt ends a read. */
    void stayOpen() {
        staysOpen = true;
    }

    boolean staysOpen() {
        return staysOpen;
    }

    long bytesRead() {
        return bytesRead.get();
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        Object step;
        try {
            step = steps.take();
        } catch (InterruptedException e) {
            throw new IOException(e);
        }
        if (step instanceof IOException failure) {
            throw failure;
        }
        if (step instanceof Error failure) {
            throw failure;
        }
        if (!(step instanceof ByteBuffer chunk)) {
            return -1;
        }
        int count = Math.min(length, chunk.remaining());
        if (chunk.get(bytes, offset, count).hasRemaining()) {
            steps.addFirst(chunk);
        }
        bytesRead.addAndGet(count);
        return count;
    }

    @Override
    public int read() {
        throw new UnsupportedOperationException();
    }

    @Override
    public void close() {
        if (!staysOpen) {
            steps.addFirst(new IOException("Stream closed"));
        }
    }
}
