package dev.sluice.transport;

import static dev.sluice.transport.testkit.internal.Messages.note;
import static dev.sluice.transport.testkit.internal.Messages.notes;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static dev.sluice.transport.testkit.internal.Waits.steadily;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.internal.lifecycle.Role;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.slf4j.event.Level;
import reactor.core.publisher.Flux;
import reactor.test.publisher.TestPublisher;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;

/** What the contract suite cannot pin down about {@code serve}, because it cannot script the streams. */
class ServingTest extends ScriptedTransport {

    @Test
    void outputIsAskedForAWindowAtATime() {
        AtomicInteger made = new AtomicInteger();
        out.stall();
        CompletableFuture<Void> served = build(Role.CLIENT)
                .serve(in -> Flux.range(0, 1000).map(n -> note(made.getAndIncrement())))
                .toFuture();

        steadily(() -> assertThat(made).hasValue(256));
        out.resume();

        resultOf(served);
        assertThat(out.messages()).isEqualTo(notes(1000));
    }

    @Test
    void messagesThatCannotBeEncodedDoNotUseTheWindowUp() {
        build(Role.SERVER)
                .serve(in -> Flux.range(0, 300)
                        .<JsonNode>map(JsonNodeFactory.instance::numberNode)
                        .concatWithValues(note(0)))
                .block(PATIENCE);

        assertThat(out.messages()).containsExactly(note(0));
        assertThat(log.lines(Level.ERROR)).hasSize(300).allMatch(line -> line.contains("must be a JSON object"));
    }

    @Test
    void aStartThatIsRefusedCancelsTheHandler() {
        TestPublisher<JsonNode> output = TestPublisher.create();

        assertThat(failureOf(start(Role.SERVER).serve(in -> output)))
                .isInstanceOf(TransportAlreadyStartedException.class);

        output.assertWasCancelled();
    }

    @Test
    void anInboundThatIsTakenAlreadyFailsServe() {
        build(Role.SERVER).inbound().subscribe();

        assertThat(failureOf(transport.serve(in -> in))).hasMessageContaining("has a subscriber already");
    }
}
