package dev.sluice.transport.internal;

import dev.sluice.transport.TransportException;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** What one kind of transport does at each point of its {@link Lifecycle}. All but the first run on the closer. */
public interface Steps {

    /** Opens the connection. A close that begins meanwhile waits for the outcome. */
    Mono<Void> open();

    /** Before step 1. Takes the fault that began the close, if any, and returns it with all that is known about it. */
    @Nullable
    TransportException hangUp(@Nullable TransportException fault);

    /** Step 1: waits for reading to end, and ends the inbound flux with the cause. */
    void endInput(@Nullable TransportException cause, Deadline deadline);

    /** The end of step 2: waits for what was sent to be written. */
    void flush(Deadline deadline);

    /** Step 3: closes the streams and fails the sends that still wait. Returns how many those were. */
    int release();
}
