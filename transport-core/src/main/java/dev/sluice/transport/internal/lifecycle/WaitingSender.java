package dev.sluice.transport.internal.lifecycle;

import reactor.core.publisher.Mono;

/** Stands in the {@code Context} of a send whose sender will try again if the queue is full. */
public interface WaitingSender {

    /** Called before the refusal. The signal completes when the queue has room for the message, or has closed. */
    void retryAfter(Mono<Void> room);
}
