package dev.sluice.transport;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.transport.internal.concurrent.Deadline;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** An output that keeps what was flushed, and that a test can stall or break. */
final class ScriptedOutput extends OutputStream {

    /** What one flush made visible, and the thread that called it. */
    record Flush(String text, String thread) {}

    private final ByteArrayOutputStream unflushed = new ByteArrayOutputStream();
    private final List<Flush> flushes = new ArrayList<>();
    private boolean stalled;
    private Throwable failure;
    private int writes;
    private boolean closed;

    synchronized ScriptedOutput stall() {
        stalled = true;
        return this;
    }

    synchronized void resume() {
        stalled = false;
        notifyAll();
    }

    synchronized ScriptedOutput fail(Throwable cause) {
        failure = cause;
        resume();
        return this;
    }

    synchronized int writes() {
        return writes;
    }

    synchronized boolean isClosed() {
        return closed;
    }

    synchronized List<Flush> flushes() {
        return List.copyOf(flushes);
    }

    List<JsonNode> messages() {
        return flushes().stream()
                .flatMap(flush -> flush.text().lines())
                .map(line -> JsonLines.decode(UTF_8.encode(line)))
                .toList();
    }

    @Override
    public synchronized void write(byte[] bytes, int offset, int length) throws IOException {
        writes++;
        Deadline.waitUntil(this, () -> !stalled);
        if (failure instanceof IOException broken) {
            throw broken;
        }
        if (failure instanceof Error fatal) {
            throw fatal;
        }
        unflushed.write(bytes, offset, length);
    }

    @Override
    public void write(int b) {
        throw new UnsupportedOperationException();
    }

    @Override
    public synchronized void flush() {
        flushes.add(new Flush(unflushed.toString(UTF_8), Thread.currentThread().getName()));
        unflushed.reset();
    }

    @Override
    public synchronized void close() {
        closed = true;
        fail(new IOException("Stream closed"));
    }
}
