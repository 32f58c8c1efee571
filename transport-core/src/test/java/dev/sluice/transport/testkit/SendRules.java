package dev.sluice.transport.testkit;

import static dev.sluice.transport.testkit.internal.Messages.note;
import static dev.sluice.transport.testkit.internal.Messages.notes;
import static dev.sluice.transport.testkit.internal.Messages.padded;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.await;
import static dev.sluice.transport.testkit.internal.Waits.eventually;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static dev.sluice.transport.testkit.internal.Waits.steadily;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.JsonLines;
import dev.sluice.transport.SendQueueFullException;
import dev.sluice.transport.TransportException;
import dev.sluice.transport.testkit.internal.Recorder;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.util.RawValue;

/** Sends: whole, in order, bounded, and never blocking the caller. */
interface SendRules extends Rules {

    @Test
    default void linesFromManyThreadsLeaveWholeAndInEachThreadsOrder() throws IOException {
        try (Subject s = new Subject(this).start()) {
            CompletableFuture<Void> sent = Flux.range(0, 8)
                    .flatMap(thread -> Flux.range(0, 500)
                            .flatMap(n -> s.transport.send(note(n).put("thread", thread)), 500)
                            .subscribeOn(Schedulers.boundedElastic()))
                    .then()
                    .toFuture();

            int[] next = new int[8];
            for (int i = 0; i < 8 * 500; i++) {
                JsonNode message = s.far.read();
                assertThat(message.get("n").intValue())
                        .isEqualTo(next[message.get("thread").intValue()]++);
            }
            resultOf(sent);
        }
    }

    @Test
    default void aSendDoesNotBlockAndCompletesOnlyOnceItIsWritten() throws IOException {
        try (Subject s = new Subject(this).start().clog()) {
            JsonNode large = padded(note(0), Subject.STUCK_BYTES);
            CompletableFuture<Void> sent = s.transport.send(large).toFuture();

            steadily(() -> assertThat(sent).isNotDone());
            s.unclog();
            assertThat(s.far.read()).isEqualTo(large);
            resultOf(sent);
        }
    }

    @Test
    default void aSendPastThePendingLimitFailsAloneThoughASingleLineIsLetIn() throws IOException {
        try (Subject s = new Subject(this, JsonLines.DEFAULT_MAX_LINE_BYTES, 1000, Subject.LONG_DRAIN)
                .start()
                .clog()) {
            JsonNode large = padded(note(0), Subject.STUCK_BYTES);
            CompletableFuture<Void> sent = s.transport.send(large).toFuture();

            CompletableFuture<Void> refused = s.transport.send(note(1)).toFuture();

            assertThat(refused).as("refused as it is subscribed").isDone();
            Throwable refusal = failureOf(refused);
            assertThat(refusal).isInstanceOf(SendQueueFullException.class).hasMessageContaining("maxPendingBytes");
            eventually(() -> assertThat(s.errors).containsExactly(refusal));
            s.unclog();
            assertThat(s.far.read()).isEqualTo(large);
            resultOf(sent);
            s.transport.send(note(2)).block(PATIENCE);
            assertThat(s.far.read()).isEqualTo(note(2));
        }
    }

    @Test
    default void aSendThatCannotBeEncodedFailsAlone() throws IOException {
        try (Subject s = new Subject(this).start()) {
            assertThat(failureOf(s.transport.send(note(0).putRawValue("raw", new RawValue("{\n")))))
                    .isInstanceOf(TransportException.class);
            assertThat(failureOf(s.transport.send(JsonNodeFactory.instance.arrayNode())))
                    .isInstanceOf(TransportException.class);

            s.transport.send(note(1)).block(PATIENCE);
            assertThat(s.far.read()).isEqualTo(note(1));
        }
    }

    @Test
    default void aSendCanBeBlockedOnInAnInboundCallback() throws IOException {
        try (Subject s = new Subject(this).start()) {
            Recorder<JsonNode> echoed = Recorder.of(
                    s.transport.inbound().doOnNext(m -> s.transport.send(m).block()));
            s.writeInBackground(notes(20));

            for (JsonNode expected : notes(20)) {
                assertThat(s.far.read()).isEqualTo(expected);
            }
            echoed.await(20);
        }
    }

    @Test
    default void aSendCanBeBlockedOnWhereAnotherCompletes() throws IOException {
        try (Subject s = new Subject(this).start()) {
            Mono<Void> third = Mono.fromRunnable(
                    () -> s.transport.send(note(2)).timeout(PATIENCE).block());
            s.transport
                    .send(note(0))
                    .doOnSuccess(done -> s.transport.send(note(1)).then(third).block())
                    .block(PATIENCE);

            assertThat(List.of(s.far.read(), s.far.read(), s.far.read())).isEqualTo(notes(3));
        }
    }

    @Test
    default void aSlowListenerToErrorsMissesReportsAndHoldsNothingUp() throws IOException {
        CountDownLatch stuck = new CountDownLatch(1);
        try (Subject s = new Subject(this).start()) {
            Recorder<Throwable> slow = Recorder.of(s.transport.errors().doOnNext(report -> await(stuck)));
            for (int i = 0; i < 2000; i++) {
                failureOf(s.transport.send(JsonNodeFactory.instance.nullNode()));
            }
            s.transport.close().block(PATIENCE);

            stuck.countDown();
            resultOf(slow.end());
            assertThat(slow.items()).isNotEmpty().hasSizeLessThan(2000);
        }
    }
}
