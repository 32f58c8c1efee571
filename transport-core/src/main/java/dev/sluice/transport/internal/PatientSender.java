package dev.sluice.transport.internal;

import dev.sluice.transport.SendQueueFullException;
import dev.sluice.transport.Transport;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import tools.jackson.databind.JsonNode;

/**
 * Sends messages that must not be dropped for slow output. While the transport's queue is full they wait here in
 * order, and a thread offers them again. Callers bound how many wait by counting those not yet accepted.
 */
public final class PatientSender {

    private static final long FIRST_PAUSE_MILLIS = 2;
    private static final long MAX_PAUSE_MILLIS = 200;

    /** Hears what became of one message. */
    public interface Receipt {

        /** The message no longer waits here. Called once, before or after the outcome. */
        void accepted();

        default void written() {}

        void failed(JsonNode message, Throwable failure);
    }

    private final Transport transport;
    private final Queue<Attempt> backlog = new ConcurrentLinkedQueue<>();
    private final AtomicInteger backlogSize = new AtomicInteger();

    public PatientSender(Transport transport) {
        this.transport = transport;
    }

    public void send(JsonNode message, Receipt receipt) {
        Attempt attempt = new Attempt(message, receipt);
        if (backlogSize.get() == 0 && attempt.offer()) {
            receipt.accepted();
            return;
        }
        backlog.add(attempt);
        if (backlogSize.getAndIncrement() == 0) {
            new Threads("backlog").start("sender", this::sendBacklog);
        }
    }

    private void sendBacklog() {
        boolean more = true;
        while (more) {
            Attempt attempt = backlog.remove();
            for (long pause = FIRST_PAUSE_MILLIS; !attempt.offer(); pause = Math.min(2 * pause, MAX_PAUSE_MILLIS)) {
                Deadline.afterMillis(pause).sleep();
            }
            more = backlogSize.decrementAndGet() > 0;
            attempt.receipt.accepted();
        }
    }

    private final class Attempt implements CoreSubscriber<Void> {

        private final JsonNode message;
        private final Receipt receipt;
        private @Nullable Thread offering;
        private boolean refused;

        Attempt(JsonNode message, Receipt receipt) {
            this.message = message;
            this.receipt = receipt;
        }

        /** A transport refuses a send for a full queue as it is subscribed, so the answer is known on return. */
        boolean offer() {
            refused = false;
            offering = Thread.currentThread();
            transport.send(message).subscribe(this);
            offering = null;
            return !refused;
        }

        @Override
        public void onSubscribe(Subscription subscription) {
            subscription.request(Long.MAX_VALUE);
        }

        @Override
        public void onNext(Void never) {}

        @Override
        public void onError(Throwable failure) {
            if (failure instanceof SendQueueFullException && offering == Thread.currentThread()) {
                refused = true;
            } else {
                receipt.failed(message, failure);
            }
        }

        @Override
        public void onComplete() {
            receipt.written();
        }
    }
}
