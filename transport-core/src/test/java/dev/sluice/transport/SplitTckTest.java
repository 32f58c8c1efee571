package dev.sluice.transport;

import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.reactivestreams.Publisher;
import org.reactivestreams.tck.PublisherVerification;
import org.reactivestreams.tck.TestEnvironment;
import reactor.core.publisher.Flux;

/** The Reactive Streams TCK on the max-line-bytes operator. */
public class SplitTckTest extends PublisherVerification<ByteBuffer> {

    public SplitTckTest() {
        super(patientEnvironment());
    }

    /** Long waits for a signal that must come, and short ones for a signal that must not. */
    static TestEnvironment patientEnvironment() {
        return new TestEnvironment(PATIENCE.toMillis(), 50, 50);
    }

    @Override
    public Publisher<ByteBuffer> createPublisher(long lines) {
        // Three bytes a chunk and two a line, so that lines cross chunks and chunks end one line or two.
        long bytes = 2 * Math.min(lines, Long.MAX_VALUE / 4);
        return Flux.<ByteBuffer, Long>generate(() -> 0L, (at, chunks) -> {
                    if (at >= bytes) {
                        chunks.complete();
                    } else {
                        chunks.next(UTF_8.encode("x\nx\n")
                                .position((int) (at % 2))
                                .slice()
                                .limit((int) Math.min(3, bytes - at)));
                    }
                    return at + 3;
                })
                .transform(JsonLines.split(10));
    }

    @Override
    public Publisher<ByteBuffer> createFailedPublisher() {
        return Flux.<ByteBuffer>error(new IOException("read")).transform(JsonLines.split(10));
    }
}
