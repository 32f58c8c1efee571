package dev.sluice.transport.testkit;

import static dev.sluice.transport.testkit.internal.Messages.note;
import static dev.sluice.transport.testkit.internal.Messages.padded;
import static dev.sluice.transport.testkit.internal.Messages.request;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.await;
import static dev.sluice.transport.testkit.internal.Waits.eventually;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static dev.sluice.transport.testkit.internal.Waits.steadily;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.TransportAlreadyClosedException;
import dev.sluice.transport.testkit.internal.Recorder;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.event.Level;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.test.publisher.TestPublisher;
import tools.jackson.databind.JsonNode;

/** The close sequence: four steps, once, in order, on every path. */
interface CloseRules extends Rules {

    @Test
    default void theFourStepsRunInOrder() throws IOException {
        try (Subject s = new Subject(this).start()) {
            List<String> events = new CopyOnWriteArrayList<>();
            s.transport.inbound().subscribe(null, null, () -> events.add("input ended"));
            s.transport.onDrain(Mono.fromRunnable(() -> events.add("drained")));
            s.transport.onClose().subscribe(null, null, () -> {
                events.add(failureOf(s.transport.send(note(0))).getClass().getSimpleName());
                events.add("onClose");
            });

            s.transport.close().doOnSuccess(done -> events.add("close")).block(PATIENCE);

            assertThat(events)
                    .containsExactly("input ended", "drained", "TransportAlreadyClosedException", "onClose", "close");
            assertThat(s.far.read()).isNull();
            assertThat(s.log.lines(Level.WARN)).isEmpty();
        }
    }

    @Test
    default void theDrainWaitsForACallbackThatIsRunning() throws IOException {
        try (Subject s = new Subject(this).start()) {
            CountDownLatch entered = new CountDownLatch(1);
            CountDownLatch leave = new CountDownLatch(1);
            AtomicInteger drains = countDrains(s);
            s.transport.inbound().subscribe(message -> {
                entered.countDown();
                await(leave);
            });
            s.far.write(note(0));
            await(entered);

            CompletableFuture<Void> closed = s.transport.close().toFuture();
            steadily(() -> assertThat(drains).hasValue(0));
            leave.countDown();
            resultOf(closed);
            assertThat(drains).hasValue(1);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"call", "cold call", "end of input", "fault"})
    default void everyPathDrainsOnceAndSignalsOnce(String path) throws IOException {
        try (Subject s = new Subject(this, 1000, Long.MAX_VALUE, Subject.LONG_DRAIN)) {
            AtomicInteger drains = countDrains(s);
            Recorder<Void> closed = Recorder.of(s.transport.onClose());
            switch (path) {
                case "call" -> s.start().transport.close().subscribe();
                case "cold call" -> s.transport.close().subscribe();
                case "end of input" -> s.start().far.leave();
                default -> s.start().writeInBackground(List.of(padded(note(0), 1000)));
            }

            resultOf(closed.end());
            assertThat(drains).hasValue(1);
            s.transport.close().block(PATIENCE);
            s.transport.onClose().block(PATIENCE);
            assertThat(drains).hasValue(1);
        }
    }

    @Test
    default void whatWasSentBeforeTheCloseIsWritten() throws IOException {
        try (Subject s = new Subject(this).start().clog()) {
            JsonNode large = padded(note(0), Subject.STUCK_BYTES);
            CompletableFuture<Void> sent =
                    s.transport.send(large).and(s.transport.send(note(1))).toFuture();
            s.transport.close().subscribe();

            s.unclog();
            assertThat(s.far.read()).isEqualTo(large);
            assertThat(s.far.read()).isEqualTo(note(1));
            resultOf(sent);
        }
    }

    @Test
    default void drainWorkCanSendUnlessTheFarEndWasAChild() throws IOException {
        try (Subject s = new Subject(this).start()) {
            CompletableFuture<Void> sent = new CompletableFuture<>();
            s.transport.onDrain(Mono.fromRunnable(() ->
                    s.transport.send(note(0)).subscribe(null, sent::completeExceptionally, () -> sent.complete(null))));

            s.transport.close().block(PATIENCE);

            if (launchesChild()) {
                assertThat(failureOf(sent)).isInstanceOf(TransportAlreadyClosedException.class);
            } else {
                resultOf(sent);
                assertThat(s.far.read()).isEqualTo(note(0));
            }
        }
    }

    @Test
    default void drainWorkIsSubscribedTogetherAndInOrderAndAFailureStopsNothing() throws IOException {
        try (Subject s = new Subject(this).start()) {
            List<String> subscribed = new CopyOnWriteArrayList<>();
            Sinks.Empty<Void> third = Sinks.empty();
            RuntimeException failure = new IllegalStateException("no space left");
            s.transport.onDrain(third.asMono().doFirst(() -> subscribed.add("first")));
            s.transport.onDrain(Mono.<Void>error(failure).doFirst(() -> subscribed.add("second")));
            s.transport
                    .onDrain(Mono.fromRunnable(() -> subscribed.add("withdrawn")))
                    .dispose();
            s.transport.onDrain(Mono.<Void>fromRunnable(third::tryEmitEmpty).doFirst(() -> subscribed.add("third")));

            s.transport.close().block(PATIENCE);

            assertThat(subscribed).containsExactly("first", "second", "third");
            assertThat(s.log.lines(Level.WARN)).singleElement().asString().contains("no space left");
            eventually(() -> assertThat(s.errors).containsExactly(failure));
        }
    }

    @Test
    default void workAddedDuringTheDrainJoinsItAndWorkAddedLaterNeverRuns() throws IOException {
        try (Subject s = new Subject(this).start()) {
            TestPublisher<Void> joined = TestPublisher.create();
            s.transport.onDrain(Mono.fromRunnable(() -> s.transport.onDrain(joined)));

            CompletableFuture<Void> closed = s.transport.close().toFuture();
            eventually(joined::assertSubscribers);
            steadily(() -> assertThat(closed).isNotDone());
            joined.complete();
            resultOf(closed);

            TestPublisher<Void> late = TestPublisher.create();
            assertThat(s.transport.onDrain(late).isDisposed()).isTrue();
            late.assertWasNotSubscribed();
        }
    }

    @Test
    default void closeIsOneMonoThatEverySubscriberWaitsForAndNoCancelStops() throws IOException {
        try (Subject s = new Subject(this).start()) {
            TestPublisher<Void> work = TestPublisher.create();
            s.transport.onDrain(work);
            assertThat(s.transport.close()).isSameAs(s.transport.close());

            s.transport.close().subscribe().dispose();
            eventually(work::assertSubscribers);
            CompletableFuture<Void> concurrent = s.transport.close().toFuture();
            steadily(() -> assertThat(concurrent).isNotDone());
            work.complete();
            resultOf(concurrent);
            assertThat(work.subscribeCount()).isEqualTo(1);
        }
    }

    @Test
    default void pastTheDrainTimeoutWorkIsCancelledAndWaitingSendsFail() throws IOException {
        try (Subject s = new Subject(this, Duration.ofMillis(100)).start().clog()) {
            TestPublisher<Void> endless = TestPublisher.create();
            s.transport.onDrain(endless);
            CompletableFuture<Void> stuck =
                    s.transport.send(padded(note(0), Subject.STUCK_BYTES)).toFuture();

            s.transport.close().block(PATIENCE);

            eventually(endless::assertWasCancelled);
            assertThat(failureOf(stuck)).isInstanceOf(TransportAlreadyClosedException.class);
            assertThat(s.log.lines(Level.WARN))
                    .singleElement()
                    .asString()
                    .contains("drainTimeout", "1 drain task", (launchesChild() ? 0 : 1) + " waiting send");
        }
    }

    @Test
    default void drainWorkIsSubscribedEvenWithNoTimeLeftAndCannotBlockTheClose() throws IOException {
        try (Subject s = new Subject(this, Duration.ZERO).start()) {
            s.transport.onDrain(Mono.fromRunnable(() -> await(new CountDownLatch(1))));
            AtomicInteger drains = countDrains(s);

            s.transport.close().block(PATIENCE.dividedBy(2));

            eventually(() -> assertThat(drains).hasValue(1));
        }
    }

    @Test
    default void aWriteThatRacesTheCloseFailsAsClosedWithTheStreamsErrorAndOneDebugLine() throws IOException {
        try (Subject s = new Subject(this).start().clog()) {
            CompletableFuture<Void> stuck = s.transport
                    .send(padded(request(7, "tools/call"), Subject.STUCK_BYTES))
                    .toFuture();

            s.transport.close().subscribe();
            if (!launchesChild()) {
                s.far.leave();
            }

            Throwable failure = failureOf(stuck);
            assertThat(failure)
                    .isInstanceOf(TransportAlreadyClosedException.class)
                    .hasCauseInstanceOf(IOException.class);
            assertThat(s.log.lines(Level.DEBUG))
                    .filteredOn(line -> line.contains("tools/call"))
                    .singleElement()
                    .asString()
                    .contains("request", "id 7", failure.getCause().toString())
                    .doesNotContain("xxx");
        }
    }

    private static AtomicInteger countDrains(Subject s) {
        AtomicInteger drains = new AtomicInteger();
        s.transport.onDrain(subscriber -> {
            drains.incrementAndGet();
            Mono.<Void>empty().subscribe(subscriber);
        });
        return drains;
    }
}
