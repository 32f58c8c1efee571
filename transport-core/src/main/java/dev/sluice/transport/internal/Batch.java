package dev.sluice.transport.internal;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import reactor.core.publisher.MonoSink;

/** Lines that are written together and flushed once. Each send is settled once, whichever threads race to do it. */
final class Batch {

    /** An encoded message, and the send that waits for it. */
    record Line(ByteBuffer bytes, MonoSink<Void> send) {}

    private final List<Line> lines;
    private final AtomicInteger claimed = new AtomicInteger();

    Batch(List<Line> lines) {
        this.lines = lines;
    }

    long bytes() {
        long total = 0;
        for (Line line : lines) {
            total += line.bytes().remaining();
        }
        return total;
    }

    /**
     * Writes in pieces of the staging buffer's size, since the JDK copies each write to native memory as a whole. Tells
     * the size of each piece but the last.
     */
    void writeTo(OutputStream out, byte[] staging, IntConsumer progress) throws IOException {
        int staged = 0;
        for (Line line : lines) {
            ByteBuffer bytes = line.bytes();
            int at = 0;
            while (at < bytes.limit()) {
                if (staged == staging.length) {
                    out.write(staging);
                    progress.accept(staged);
                    staged = 0;
                }
                int piece = Math.min(bytes.limit() - at, staging.length - staged);
                bytes.get(at, staging, staged, piece);
                at += piece;
                staged += piece;
            }
        }
        out.write(staging, 0, staged);
        out.flush();
    }

    void complete() {
        for (int next = claimed.getAndIncrement(); next < lines.size(); next = claimed.getAndIncrement()) {
            Outcomes.succeed(lines.get(next).send(), null);
        }
    }

    /** Takes the lines that nobody has settled yet. */
    List<Line> claimRest() {
        return lines.subList(Math.min(claimed.getAndSet(lines.size()), lines.size()), lines.size());
    }
}
