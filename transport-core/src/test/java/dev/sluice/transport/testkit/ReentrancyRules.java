package dev.sluice.transport.testkit;

import static dev.sluice.transport.testkit.internal.Messages.note;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.eventually;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static dev.sluice.transport.testkit.internal.Waits.steadily;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.slf4j.event.Level;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.test.publisher.TestPublisher;
import reactor.util.context.Context;

/** A close that the close would wait for completes at once. Any other waits. */
interface ReentrancyRules extends Rules {

    @Test
    default void drainWorkCanChainTheCloseFromAnyThread() throws IOException {
        try (Subject s = new Subject(this).start()) {
            s.transport.onDrain(s.transport.close().subscribeOn(Schedulers.boundedElastic()));

            s.transport.close().block(PATIENCE);

            assertThat(s.log.lines(Level.WARN)).isEmpty();
        }
    }

    @Test
    default void aContextWithTheTransportAsKeyStartsTheCloseAndDoesNotWait() throws IOException {
        try (Subject s = new Subject(this).start()) {
            TestPublisher<Void> work = TestPublisher.create();
            s.transport.onDrain(work);

            s.transport.close().contextWrite(Context.of(s.transport, true)).block(PATIENCE);

            eventually(work::assertSubscribers);
            work.complete();
        }
    }

    @Test
    default void closeCanBeBlockedOnInCallbacksDrainWorkAndListeners() throws IOException {
        try (Subject s = new Subject(this).start()) {
            List<String> returned = new CopyOnWriteArrayList<>();
            s.transport.inbound().subscribe(message -> {
                s.transport.close().block();
                returned.add("callback");
            });
            s.transport.onDrain(Mono.fromRunnable(() -> {
                s.transport.close().block(Subject.LONG_DRAIN);
                s.transport.close().blockOptional(Subject.LONG_DRAIN);
                returned.add("drain work");
            }));
            s.transport.onClose().subscribe(null, null, () -> {
                s.transport.close().blockOptional();
                returned.add("listener");
            });

            s.far.write(note(0));

            eventually(() -> assertThat(returned).containsExactly("callback", "drain work", "listener"));
        }
    }

    @Test
    default void aCloseThatIsChainedOnTheReaderWaits() throws IOException {
        try (Subject s = new Subject(this).start()) {
            TestPublisher<Void> work = TestPublisher.create();
            s.transport.onDrain(work);
            CompletableFuture<Void> closed =
                    s.transport.inbound().next().then(s.transport.close()).toFuture();

            s.far.write(note(0));

            eventually(work::assertSubscribers);
            steadily(() -> assertThat(closed).isNotDone());
            work.complete();
            resultOf(closed);
        }
    }
}
