package dev.sluice.transport.testkit;

import static dev.sluice.transport.testkit.internal.Messages.note;
import static dev.sluice.transport.testkit.internal.Messages.notes;
import static dev.sluice.transport.testkit.internal.Messages.padded;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.eventually;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static dev.sluice.transport.testkit.internal.Waits.steadily;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.LineTooLongException;
import dev.sluice.transport.TransportException;
import dev.sluice.transport.testkit.internal.Recorder;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** The inbound flux: one subscriber, bounded, and no whole line dropped. */
interface InboundRules extends Rules {

    @Test
    default void messagesArriveInOrderOnANamedThread() throws IOException {
        try (Subject s = new Subject(this)) {
            Set<String> threads = ConcurrentHashMap.newKeySet();
            Recorder<JsonNode> inbound = Recorder.of(s.transport
                    .inbound()
                    .doOnNext(m -> threads.add(Thread.currentThread().getName())));
            s.start().writeInBackground(notes(2000));

            assertThat(inbound.await(2000)).isEqualTo(notes(2000));
            assertThat(threads).singleElement().asString().startsWith("sluice-").endsWith("-reader");
        }
    }

    @Test
    default void aSubscriberWhoComesAfterTheStartMissesNothing() throws IOException {
        try (Subject s = new Subject(this).start()) {
            resultOf(s.writeInBackground(notes(3)));

            assertThat(Recorder.of(s.transport.inbound()).await(3)).isEqualTo(notes(3));
        }
    }

    @Test
    default void aSecondSubscriberGetsAnError() throws IOException {
        try (Subject s = new Subject(this)) {
            s.transport.inbound().onErrorComplete().subscribe();

            assertThat(failureOf(s.transport.inbound().next())).isInstanceOf(TransportException.class);
        }
    }

    @Test
    default void withNoDemandReadingStopsAndThenGoesOn() throws IOException {
        try (Subject s = new Subject(this).start()) {
            Recorder<JsonNode> inbound = Recorder.of(s.transport.inbound(), 1);
            JsonNode message = padded(note(0), 16 * 1024);
            CompletableFuture<Void> writing = s.writeInBackground(Collections.nCopies(500, message));

            steadily(() -> assertThat(inbound.items()).hasSize(1));
            assertThat(writing).isNotDone();
            inbound.requestUnbounded();
            assertThat(inbound.await(500)).containsOnly(message);
        }
    }

    @Test
    default void linesAlreadyWrittenAreDeliveredOnDemandAfterTheClose() throws IOException {
        try (Subject s = new Subject(this).start()) {
            Recorder<JsonNode> inbound = Recorder.of(s.transport.inbound(), 1);
            s.far.write(note(0));
            inbound.await(1);
            s.far.write(note(1));
            // The reader needs no demand to read one buffer.
            steadily(() -> assertThat(inbound.items()).hasSize(1));

            s.transport.close().block(PATIENCE);
            assertThat(inbound.end()).isNotDone();
            inbound.request(1);
            resultOf(inbound.end());
            assertThat(inbound.items()).isEqualTo(notes(2));
        }
    }

    @Test
    default void theFarEndsLastLinesComeBeforeTheEnd() throws IOException {
        try (Subject s = new Subject(this).start()) {
            Recorder<JsonNode> inbound = Recorder.of(s.transport.inbound());
            resultOf(s.writeInBackground(notes(50)));
            s.far.leave();

            if (launchesChild()) {
                assertThat(failureOf(inbound.end())).isInstanceOf(TransportException.class);
            } else {
                resultOf(inbound.end());
            }
            assertThat(inbound.items()).isEqualTo(notes(50));
        }
    }

    @Test
    default void afterACancelTheTransportStaysOpenAndStillSeesTheEndOfInput() throws IOException {
        try (Subject s = new Subject(this).start()) {
            s.transport.inbound().subscribe().dispose();
            resultOf(s.writeInBackground(Collections.nCopies(300, padded(note(0), 16 * 1024))));
            s.transport.send(note(1)).block(PATIENCE);
            assertThat(s.far.read()).isEqualTo(note(1));

            s.far.leave();
            s.transport.onClose().block(PATIENCE);
        }
    }

    @Test
    default void aLineOneByteBelowTheLimitArrivesAndOneAtTheLimitClosesTheTransport() throws IOException {
        int limit = 100_000;
        try (Subject s = new Subject(this, limit, Long.MAX_VALUE, Subject.LONG_DRAIN).start()) {
            Recorder<JsonNode> inbound = Recorder.of(s.transport.inbound());
            s.writeInBackground(List.of(padded(note(0), limit - 1), padded(note(1), limit), note(2)));

            Throwable fault = failureOf(inbound.end());
            assertThat(fault).hasMessageContaining("100000").hasMessageContaining("maxLineBytes");
            assertThat(launchesChild() ? fault.getCause() : fault).isInstanceOf(LineTooLongException.class);
            assertThat(inbound.items()).containsExactly(padded(note(0), limit - 1));
            s.transport.onClose().block(PATIENCE);
            eventually(() -> assertThat(s.errors).contains(fault));
        }
    }
}
