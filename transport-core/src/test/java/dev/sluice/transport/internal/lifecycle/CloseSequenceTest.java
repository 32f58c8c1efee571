package dev.sluice.transport.internal.lifecycle;

import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.eventually;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static dev.sluice.transport.testkit.internal.Waits.steadily;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.concurrent.Deadline;
import dev.sluice.transport.testkit.internal.Messages;
import dev.sluice.transport.testkit.internal.RecordingLogger;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.event.Level;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.core.publisher.Sinks;
import reactor.test.publisher.TestPublisher;
import tools.jackson.databind.JsonNode;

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
        CompletableFuture<Void> closed = lifecycle.onClose().toFuture();
        assertThat(closed).isNotDone();

        assertThat(lifecycle.beginClose(null)).isTrue();
        assertThat(lifecycle.beginClose(null)).isFalse();
        lifecycle.close().block(PATIENCE);

        assertThat(turns).containsExactly("hangUp", "endInput", "drain", "flush", "release, closed");
        assertThat(closed).isDone();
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
        RuntimeException failure = new IllegalStateException("no such program");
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

        lifecycle.hurry(Deadline.afterMillis(1));

        lifecycle.close().block(PATIENCE);
        eventually(endless::assertWasCancelled);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void nothingHoldsATransportOnceItHasClosed(boolean closeOnShutdown) {
        lifecycle = lifecycle(closeOnShutdown);
        WeakReference<Lifecycle> transport = new WeakReference<>(start());
        lifecycle = null;

        transport.get().close().block(PATIENCE);

        awaitCollected(transport);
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
        boolean closed =
                current != null && current.send(Messages.note(0)).toFuture().isCompletedExceptionally();
        turns.add(closed ? step + ", closed" : step);
        if (step.equals(failingStep)) {
            throw new IllegalStateException("broken " + step);
        }
    }

    private Lifecycle lifecycle(boolean closeOnShutdown) {
        Options options =
                Options.defaults(log).withDrainTimeout(Duration.ofMinutes(5)).withCloseOnShutdown(closeOnShutdown);
        return new NotingEndpoint(options).lifecycle;
    }

    private final class NotingEndpoint extends Endpoint {

        NotingEndpoint(Options options) {
            super("test", Role.SERVER, options);
        }

        @Override
        protected Flux<JsonNode> inbound() {
            return Flux.never();
        }

        @Override
        protected void send(JsonNode message, MonoSink<Void> sender) {
            sender.success();
        }

        @Override
        protected boolean canSend() {
            return true;
        }

        @Override
        protected long pendingBytes() {
            return 0;
        }

        @Override
        protected boolean blocksToOpen() {
            return true;
        }

        @Override
        protected void open() {
            Throwable failure =
                    opened.asMono().toFuture().handle((done, thrown) -> thrown).join();
            if (failure != null) {
                throw (RuntimeException) failure;
            }
        }

        @Override
        protected TransportException hangUp(TransportException fault) {
            turn("hangUp");
            return explanation == null ? fault : explanation;
        }

        @Override
        protected void endInput(Deadline deadline) {
            turn("endInput");
        }

        @Override
        protected void flush(Deadline deadline) {
            turn("flush");
        }

        @Override
        protected int release() {
            turn("release");
            return 0;
        }
    }
}
