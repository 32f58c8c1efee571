package dev.sluice.transport.internal;

import dev.sluice.transport.TransportException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** The two streams under a {@link StreamTransport}, and how they are opened and ended. */
public interface Endpoint {

    /** An open connection. */
    record Streams(InputStream in, OutputStream out) {}

    Mono<Streams> open(Lifecycle lifecycle);

    /** The fault that the end of input is, or null if it is the normal way to end. */
    default @Nullable TransportException faultAtEndOfInput() {
        return null;
    }

    /**
     * Whether a close ends the other side before the drain. If so, {@link #hangUp} does it, and nothing can be written
     * afterwards.
     */
    default boolean hangsUp() {
        return false;
    }

    /** Ends the other side. Takes the fault that began the close, if any, and returns the cause to report. */
    default @Nullable TransportException hangUp(@Nullable TransportException fault, Outbound outbound) {
        return fault;
    }

    /** Step 1: makes the reader and any side loop end, and waits for them. */
    void endInput(ReadLoop reader, Deadline deadline);

    /** The rest of step 1: waits for whatever should not hold up the end of the inbound flux. */
    default void afterInput(ReadLoop reader) {}

    /** Step 3, also if it was never opened: what must be closed. Each may block, so each gets a thread. */
    List<AutoCloseable> resources();
}
