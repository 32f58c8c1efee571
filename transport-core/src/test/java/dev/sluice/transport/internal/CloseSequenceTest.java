package dev.sluice.transport.internal;

import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.eventually;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static dev.sluice.transport.testkit.internal.Waits.steadily;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.sluice.transport.InMemoryTransport;
import dev.sluice.transport.TransportException;
import dev.sluice.transport.testkit.internal.RecordingLogger;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.event.Level;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.test.publisher.TestPublisher;

/** The lifecycle and its close on steps that only note their turn. */
class CloseSequenceTest {

    private final RecordingLogger log = new RecordingLogger();
    private final List<String> turns = new CopyOnWriteArrayList<>();
    private final Sinks.Empty<Void> opened = Sinks.empty();

    private TransportException explanation;
    private String failingStep;
    private Lifecycle lifecycle = lifecycle(false);

    @Test
    void theFlushFollowsTheDrainAndOnlyThenAreSendsRefused() {
        start().onDrain(Mono.fromRunnable(() -> turn("drain")));
        assertThat(lifecycle.sequence().hasReleased()).isFalse();
        assertThat(lifecycle.sequence().hasSignalled()).isFalse();

        assertThat(lifecycle.beginClose(null)).isTrue();
        assertThat(lifecycle.beginClose(null)).isFalse();
        lifecycle.close().block(PATIENCE);

        assertThat(turns).containsExactly("hangUp", "endInput", "drain", "flush", "release, closed");
        assertThat(lifecycle.sequence().hasReleased()).isTrue();
        eventually(() -> assertThat(lifecycle.sequence().hasSignalled()).isTrue());
    }

    @ParameterizedTest
    @ValueSource(strings = {"hangUp", "endInput", "flush", "release"})
    void aStepThatThrowsIsLoggedAndStopsNoOther(String step) {
        failingStep = step;

        start().close().block(PATIENCE);

        assertThat(turns).hasSize(4);
        assertThat(log.lines(Level.WARN)).singleElement().asString().contains("broken " + step);
    }

    @Test
    void theFaultIsTheOneThatHangingUpExplains() {
        explanation = new TransportException("exited with code 3");

        start().beginClose(new TransportException("Broken pipe"));
        lifecycle.onClose().block(PATIENCE);

        assertThat(lifecycle.fault()).isSameAs(explanation);
    }

    @Test
    void aCloseWaitsForAStartThatIsUnderWay() {
        CompletableFuture<Void> started = lifecycle.start().toFuture();
        CompletableFuture<Void> closed = lifecycle.close().toFuture();
        steadily(() -> assertThat(turns).isEmpty());

        opened.tryEmitEmpty();

        resultOf(started);
        resultOf(closed);
    }

    @Test
    void aFailedStartClosesAndLeavesItsCauseToTheCallerToLog() {
        IOException failure = new IOException("no such program");
        opened.tryEmitError(failure);

        assertThat(failureOf(lifecycle.start())).hasCause(failure);

        lifecycle.onClose().block(PATIENCE);
        assertThat(lifecycle.fault()).hasCause(failure);
        assertThat(log.lines(Level.WARN)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aHurryCutsTheDrainShortWhetherOrNotItHasBegun(boolean begun) {
        TestPublisher<Void> endless = TestPublisher.create();
        start().onDrain(endless);
        if (begun) {
            lifecycle.beginClose(null);
            eventually(endless::assertSubscribers);
        }

        lifecycle.sequence().hurry(Deadline.afterMillis(1));

        lifecycle.close().block(PATIENCE);
        eventually(endless::assertWasCancelled);
    }

    @Test
    void theShutdownHookHoldsATransportOnlyIfAskedAndWhileItIsOpen() {
        WeakReference<Lifecycle> unhooked = new WeakReference<>(start());
        lifecycle = lifecycle(true);
        WeakReference<Lifecycle> hooked = new WeakReference<>(start());
        lifecycle = null;

        awaitCollected(unhooked);
        hooked.get().close().block(PATIENCE);
        awaitCollected(hooked);
    }

    private static void awaitCollected(WeakReference<?> reference) {
        eventually(() -> {
            System.gc();
            assertThat(reference.get()).isNull();
        });
    }

    private Lifecycle start() {
        opened.tryEmitEmpty();
        lifecycle.start().block(PATIENCE);
        return lifecycle;
    }

    private void turn(String step) {
        Lifecycle current = lifecycle;
        boolean closed = current != null && catchThrowable(current::checkCanSend) != null;
        turns.add(closed ? step + ", closed" : step);
        if (step.equals(failingStep)) {
            throw new IllegalStateException("broken " + step);
        }
    }

    private Lifecycle lifecycle(boolean closeOnShutdown) {
        Options options =
                Options.defaults(log).withDrainTimeout(Duration.ofMinutes(5)).withCloseOnShutdown(closeOnShutdown);
        return new Lifecycle(InMemoryTransport.pair().server(), Role.SERVER, options, new Threads("test"), new Steps() {
            @Override
            public Mono<Void> open() {
                return opened.asMono();
            }

            @Override
            public TransportException hangUp(TransportException fault) {
                turn("hangUp");
                return explanation == null ? fault : explanation;
            }

            @Override
            public void endInput(TransportException cause, Deadline deadline) {
                turn("endInput");
            }

            @Override
            public void flush(Deadline deadline) {
                turn("flush");
            }

            @Override
            public int release() {
                turn("release");
                return 0;
            }
        });
    }
}
