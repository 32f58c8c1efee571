package dev.sluice.transport;

import dev.sluice.transport.internal.Deadline;
import dev.sluice.transport.internal.Endpoint;
import dev.sluice.transport.internal.Lifecycle;
import dev.sluice.transport.internal.ReadLoop;
import java.util.List;
import reactor.core.publisher.Mono;

/** One end of an in-memory pair. */
final class PipeEnd implements Endpoint {

    private static final long READ_PATIENCE_MILLIS = 1000;

    private final Pipe in;
    private final Pipe out;
    private volatile Mono<Void> closeOtherEnd = Mono.empty();

    PipeEnd(Pipe in, Pipe out) {
        this.in = in;
        this.out = out;
    }

    void alsoClose(Mono<Void> otherEnd) {
        closeOtherEnd = otherEnd;
    }

    @Override
    public Mono<Streams> open(Lifecycle lifecycle) {
        return Mono.just(new Streams(in.in(), out.out()));
    }

    /** If the other end has closed, all that it wrote is still read. Otherwise reading stops where it is. */
    @Override
    public void endInput(ReadLoop reader, Deadline deadline) {
        if (!in.isClosed()) {
            reader.stop();
            in.stopReading();
        }
        reader.finish(deadline, READ_PATIENCE_MILLIS);
    }

    @Override
    public List<AutoCloseable> resources() {
        return List.of(() -> {
            out.close();
            // Before its pipe closes, so that the other end's stuck write fails as closed and not as a fault.
            closeOtherEnd.subscribe();
            in.close();
        });
    }
}
