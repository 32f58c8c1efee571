package dev.sluice.transport.testkit;

import static dev.sluice.transport.testkit.internal.Messages.note;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.TransportAlreadyClosedException;
import dev.sluice.transport.TransportAlreadyStartedException;
import dev.sluice.transport.TransportNotStartedException;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** A transport is used once: new, running, closing, closed. */
interface StartRules extends Rules {

    @Test
    default void nothingHappensUntilAMonoIsSubscribed() throws IOException {
        try (Subject s = new Subject(this)) {
            s.transport.start();
            s.transport.close();
            s.start().transport.send(note(1));
            s.transport.send(note(2)).block(PATIENCE);

            assertThat(s.far.read()).isEqualTo(note(2));
        }
    }

    @Test
    default void aSendBeforeTheStartFails() throws IOException {
        try (Subject s = new Subject(this)) {
            assertThat(failureOf(s.transport.send(note(1)))).isInstanceOf(TransportNotStartedException.class);
        }
    }

    @Test
    default void aSecondStartFailsAndLeavesTheTransportRunning() throws IOException {
        try (Subject s = new Subject(this).start()) {
            assertThat(failureOf(s.transport.start())).isInstanceOf(TransportAlreadyStartedException.class);

            s.transport.send(note(1)).block(PATIENCE);
            assertThat(s.far.read()).isEqualTo(note(1));
        }
    }

    @Test
    default void aStartOrASendAfterTheCloseFailsAsClosedAndIsNoFault() throws IOException {
        try (Subject s = new Subject(this).start()) {
            s.transport.close().block(PATIENCE);

            assertThat(failureOf(s.transport.start())).isInstanceOf(TransportAlreadyClosedException.class);
            assertThat(failureOf(s.transport.send(note(1)))).isInstanceOf(TransportAlreadyClosedException.class);
            assertThat(s.transport.errors().collectList().block(PATIENCE)).isEmpty();
            assertThat(s.errors).isEmpty();
        }
    }

    @Test
    default void aTransportThatWasClosedUnstartedCannotBeStarted() throws IOException {
        try (Subject s = new Subject(this)) {
            s.transport.close().block(PATIENCE);

            assertThat(failureOf(s.transport.start())).isInstanceOf(TransportAlreadyClosedException.class);
            assertThat(s.transport.inbound().collectList().block(PATIENCE)).isEmpty();
        }
    }
}
