package dev.sluice.transport.internal.codec;

import dev.sluice.transport.LineTooLongException;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import reactor.core.publisher.Flux;

/** The state of one subscription to the max-line-bytes operator: the start of a line that is not whole yet. */
public final class LineSplitter {

    private final int maxLineBytes;
    private final ByteBuffer empty = ByteBuffer.allocate(0);
    private ByteBuffer partial = empty;

    /** The last line's buffer serves the next line, unless a collection takes it first: an idle stream holds none. */
    private WeakReference<ByteBuffer> spare = new WeakReference<>(empty);

    private LineSplitter(int maxLineBytes) {
        this.maxLineBytes = maxLineBytes;
    }

    /** The max-line-bytes operator. */
    public static Flux<ByteBuffer> lines(Flux<ByteBuffer> chunks, int maxLineBytes) {
        return Flux.defer(() -> {
            LineSplitter splitter = new LineSplitter(maxLineBytes);
            // No prefetch, and a failure of the input waits its turn behind lines that have no demand yet.
            return chunks.concatMapDelayError(splitter::linesOf, false, 0).concatWith(Flux.defer(splitter::lastLine));
        });
    }

    private Flux<ByteBuffer> linesOf(ByteBuffer chunk) {
        List<ByteBuffer> lines = new ArrayList<>();
        if (!split(Bytes.view(chunk), lines)) {
            return Flux.fromIterable(lines).concatWith(Flux.error(new LineTooLongException(maxLineBytes)));
        }
        return lines.size() == 1 ? Flux.just(lines.get(0)) : Flux.fromIterable(lines);
    }

    /** What is left when the input completes, unless it is blank. */
    private Flux<ByteBuffer> lastLine() {
        List<ByteBuffer> lines = new ArrayList<>();
        addPartial(lines);
        return Flux.fromIterable(lines);
    }

    /** Adds the lines that this chunk ends, and returns false if one reaches the limit. */
    private boolean split(ByteBuffer chunk, List<ByteBuffer> lines) {
        int start = 0;
        while (start < chunk.limit()) {
            int end = Bytes.findNewline(chunk, start);
            if (end - start >= maxLineBytes - partial.position()) {
                return false;
            }
            if (end == chunk.limit()) {
                keep(chunk, start, end);
            } else if (partial.position() == 0) {
                add(chunk, start, end, lines);
            } else {
                keep(chunk, start, end);
                addPartial(lines);
            }
            start = end + 1;
        }
        return true;
    }

    private void keep(ByteBuffer chunk, int from, int to) {
        int length = to - from;
        int kept = partial.position();
        if (kept == 0) {
            partial = Objects.requireNonNullElse(spare.get(), empty).clear();
        }
        if (length > partial.remaining()) {
            // Doubling keeps the cost linear for a long line that arrives in small pieces.
            int capacity = (int) Math.min(maxLineBytes, 2L * (kept + length));
            partial = ByteBuffer.allocate(capacity).put(partial.flip());
            spare = new WeakReference<>(partial);
        }
        partial.put(kept, chunk, from, length).position(kept + length);
    }

    private void addPartial(List<ByteBuffer> lines) {
        byte[] line = Arrays.copyOf(partial.array(), partial.position());
        partial = empty;
        add(ByteBuffer.wrap(line), 0, line.length, lines);
    }

    private static void add(ByteBuffer bytes, int from, int to, List<ByteBuffer> lines) {
        int start = Bytes.skipByteOrderMark(bytes, from, to);
        if (!isBlank(bytes, start, to)) {
            int end = bytes.get(to - 1) == '\r' ? to - 1 : to;
            lines.add(bytes.slice(start, end - start));
        }
    }

    private static boolean isBlank(ByteBuffer bytes, int from, int to) {
        for (int at = from; at < to; at++) {
            byte b = bytes.get(at);
            if (b != ' ' && b != '\t' && b != '\r') {
                return false;
            }
        }
        return true;
    }
}
