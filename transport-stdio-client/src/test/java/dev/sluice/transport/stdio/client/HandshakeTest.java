package dev.sluice.transport.stdio.client;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static dev.sluice.transport.testkit.internal.Messages.note;
import static dev.sluice.transport.testkit.internal.Messages.padded;
import static dev.sluice.transport.testkit.internal.Messages.request;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static dev.sluice.transport.testkit.internal.Waits.steadily;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.SendQueueFullException;
import dev.sluice.transport.TransportAlreadyClosedException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** A fresh child is brought to where the old one was, unseen by the caller. */
class HandshakeTest extends SupervisorCase {

    private static final ObjectNode REFUSAL = json("{'jsonrpc':'2.0','error':{'code':-32602,'message':'Too old'}}");

    @Test
    void theHandshakeIsRepeatedWithEachFreshChildWhileNewSendsWait() throws Exception {
        Puppet child = initialized(supervisor());
        for (int restarts = 1; restarts <= 2; restarts++) {
            child = restart(child);
            JsonNode repeated = child.read();
            CompletableFuture<Void> sent =
                    transport.send(note(0)).and(transport.send(note(1))).toFuture();

            assertThat(repeated).isEqualTo(INITIALIZE.deepCopy().set("id", repeated.get("id")));
            steadily(() -> assertThat(sent).isNotDone());
            assertThat(reconnects.items()).hasSize(restarts - 1);
            child.write(result(repeated));

            assertThat(List.of(child.read(), child.read(), child.read()))
                    .containsExactly(INITIALIZED, note(0), note(1));
            resultOf(sent);
            assertThat(reconnects.await(restarts))
                    .last()
                    .matches(exit -> exit.exitCode().getAsInt() == Puppet.EXIT_CODE);
        }
        child.write(note(2));
        assertThat(inbound.await(2)).containsExactly(result(INITIALIZE), note(2));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anInitializeThatDidNotGoThroughIsNotRepeated(boolean refused) throws Exception {
        Puppet first = start(supervisor());
        deliver(INITIALIZE, first);
        if (refused) {
            first.write(REFUSAL.deepCopy().put("id", 1));
        }

        deliver(note(0), restart(first));

        assertThat(inbound.await(1)).singleElement().matches(response -> response.has("error"));
    }

    @Test
    void aConfirmationThatTheCallerHasNotSentYetIsLeftToTheCaller() throws Exception {
        Puppet first = start(supervisor());
        deliver(INITIALIZE, first);
        first.write(result(INITIALIZE));

        Puppet second = restart(first);
        second.write(result(second.read()));

        deliver(note(0), second);
    }

    @Test
    void aChildThatAsksSomethingDuringTheHandshakeGetsItsAnswer() throws Exception {
        Puppet second = restart(initialized(supervisor()));
        second.read();

        second.write(request(0, "ping"));
        transport.send(result(inbound.await(2).get(1))).block(PATIENCE);

        assertThat(second.read()).isEqualTo(result(request(0, "ping")));
    }

    @Test
    void aRefusalCountsAsAnExitAndWaitingSendsGoToTheNextChild() throws Exception {
        Puppet second = restart(initialized(supervisor()));
        JsonNode repeated = second.read();
        CompletableFuture<Void> sent = transport.send(note(0)).toFuture();

        second.write(REFUSAL.deepCopy().set("id", repeated.get("id")));

        assertThat(second.read()).isNull();
        Puppet third = nextChild();
        third.write(result(third.read()));
        assertThat(List.of(third.read(), third.read())).containsExactly(INITIALIZED, note(0));
        resultOf(sent);
        assertThat(errors.await(2).get(1)).hasMessageContaining("refused the repeated initialize: \"Too old\"");
        assertThat(inbound.items()).containsExactly(result(INITIALIZE));
    }

    @Test
    void silenceCountsAsAnExit() throws Exception {
        Puppet first = initialized(supervisor().maxRestarts(1).handshakeTimeout(Duration.ofSeconds(1)));

        restart(first);

        assertThat(failureOf(inbound.end()))
                .hasMessageContainingAll("No restarts are left", "within 1000 ms", "handshakeTimeout");
        assertThat(reconnects.items()).isEmpty();
    }

    @Test
    void aDeathDuringTheHandshakeIsAnExitThatFailsWaitingSendsWhenItIsTheLast() throws Exception {
        Puppet second = restart(initialized(supervisor().maxRestarts(1)));
        second.read();
        CompletableFuture<Void> sent = transport.send(request(2, "ping")).toFuture();

        second.leave();

        Throwable failure = failureOf(inbound.end());
        assertThat(exitIn(failure).exitCode()).hasValue(Puppet.EXIT_CODE);
        assertThat(failureOf(sent)).isSameAs(failure);
        assertThat(inbound.items()).containsExactly(result(INITIALIZE));
    }

    @Test
    void aCloseDuringTheHandshakeEndsTheChildAndFailsWaitingSends() throws Exception {
        Puppet second = restart(initialized(supervisor()));
        second.read();
        CompletableFuture<Void> sent = transport.send(note(0)).toFuture();

        transport.close().block(PATIENCE);

        assertThat(second.read()).isNull();
        assertThat(failureOf(sent)).isInstanceOf(TransportAlreadyClosedException.class);
        resultOf(inbound.end());
        resultOf(reconnects.end());
        assertThat(reconnects.items()).isEmpty();
    }

    @Test
    void sendsThatWaitAreBoundedInBytes() throws Exception {
        Puppet second = restart(initialized(supervisor().maxPendingBytes(1000)));
        JsonNode repeated = second.read();
        transport.send(padded(note(0), 2000)).subscribe();

        assertThat(failureOf(transport.send(note(1)))).isInstanceOf(SendQueueFullException.class);

        second.write(result(repeated));
        assertThat(List.of(second.read(), second.read())).containsExactly(INITIALIZED, padded(note(0), 2000));
        deliver(note(2), second);
    }

    /** The child's queue is small, so it refuses the second send as the supervisor passes it on. */
    @Test
    void aSubscriberWhoseWaitingSendFailsCanBlockOnAnother() throws Exception {
        Puppet second = restart(initialized(supervisor(child -> child.maxPendingBytes(1000))));
        JsonNode repeated = second.read();
        transport.send(padded(note(0), LARGE)).subscribe();
        CompletableFuture<Void> retried = transport
                .send(note(1))
                .doOnError(full -> transport.send(note(2)).onErrorComplete().block())
                .toFuture();

        second.write(result(repeated));

        assertThat(failureOf(retried)).isInstanceOf(SendQueueFullException.class);
        assertThat(List.of(second.read(), second.read())).containsExactly(INITIALIZED, padded(note(0), LARGE));
        reconnects.await(1);
    }

    private Puppet initialized(SupervisedTransport.Builder builder) throws Exception {
        Puppet first = start(builder);
        deliver(INITIALIZE, first);
        first.write(result(INITIALIZE));
        inbound.await(1);
        deliver(INITIALIZED, first);
        return first;
    }
}
