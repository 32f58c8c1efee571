package dev.sluice.transport.internal.codec;

import dev.sluice.transport.LineTooLongException;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;

/** The state of one subscription to the max-line-bytes operator: the start of a line that is not whole yet. */
public final class LineSplitter {

    /** A line that is skipped still ends the input at this many times the limit, since it may have no end. */
    private static final long MAX_SKIPPED_LIMITS = 16;

    private final int maxLineBytes;
    private final @Nullable Consumer<List<IdScanner.Found>> onSkipped;
    private @Nullable IdScanner skipping;
    private long skippedBytes;
    private final ByteBuffer empty = ByteBuffer.allocate(0);
    private ByteBuffer partial = empty;

    /** The last line's buffer serves the next line, unless a collection takes it first: an idle stream holds none. */
    private WeakReference<ByteBuffer> spare = new WeakReference<>(empty);

    private LineSplitter(int maxLineBytes, @Nullable Consumer<List<IdScanner.Found>> onSkipped) {
        this.maxLineBytes = maxLineBytes;
        this.onSkipped = onSkipped;
    }

    /**
     * The max-line-bytes operator. With a listener, a line that reaches the limit is skipped: the listener is told what
     * it held, and an empty buffer takes its place among the lines.
     */
    public static Flux<ByteBuffer> lines(
            Flux<ByteBuffer> chunks, int maxLineBytes, @Nullable Consumer<List<IdScanner.Found>> onSkipped) {
        return Flux.defer(() -> {
            LineSplitter splitter = new LineSplitter(maxLineBytes, onSkipped);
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
        endSkipping(lines);
        addPartial(lines);
        return Flux.fromIterable(lines);
    }

    /** Adds the lines that this chunk ends, and returns false if one reaches the limit. */
    private boolean split(ByteBuffer chunk, List<ByteBuffer> lines) {
        int start = 0;
        while (start < chunk.limit()) {
            int end = Bytes.findNewline(chunk, start);
            if (skipping != null || end - start >= maxLineBytes - partial.position()) {
                if (!skip(chunk.slice(start, end - start))) {
                    return false;
                }
                if (end < chunk.limit()) {
                    endSkipping(lines);
                }
            } else if (end == chunk.limit()) {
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

    /** Returns false if the line may not be skipped. */
    private boolean skip(ByteBuffer piece) {
        if (onSkipped == null) {
            return false;
        }
        if (skipping == null) {
            skipping = new IdScanner();
            skippedBytes = partial.position();
            skipping.scan(partial.flip());
            partial = empty;
        }
        skipping.scan(piece);
        skippedBytes += piece.remaining();
        return skippedBytes < MAX_SKIPPED_LIMITS * maxLineBytes;
    }

    private void endSkipping(List<ByteBuffer> lines) {
        if (skipping != null && onSkipped != null) {
            onSkipped.accept(skipping.finish());
            skipping = null;
            lines.add(empty);
        }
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
