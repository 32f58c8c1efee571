package dev.sluice.transport;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static dev.sluice.transport.testkit.internal.Messages.request;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static dev.sluice.transport.testkit.internal.Waits.steadily;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/** A close that first waits for the peer's own open calls. */
class CloseAfterCallsTest extends PeerFixture {
    private static final Duration ENDLESS = Duration.ofMinutes(5);

    @Test
    void itWaitsForOpenCallsAndForThoseThatFollowFromThem() {
        start(builder -> builder);
        CompletableFuture<JsonNode> result =
                peer.request("first", null).then(peer.request("second", null)).toFuture();

        CompletableFuture<Void> closed = peer.closeAfterCalls(ENDLESS).toFuture();
        send("'id':1,'result':{}");
        assertThat(message(2)).isEqualTo(request(2, "second"));
        steadily(() -> assertThat(closed).isNotDone());
        send("'id':2,'result':{'done':true}");

        resultOf(closed);
        assertThat(resultOf(result)).isEqualTo(json("{'done':true}"));
    }

    @Test
    void atTheLimitItClosesEvenIfItsSubscriberHasCancelled() {
        start(builder -> builder.requestTimeout(ENDLESS));
        CompletableFuture<JsonNode> result = peer.request("never", null).toFuture();

        peer.closeAfterCalls(Duration.ofMillis(50)).subscribe().dispose();

        assertThat(failureOf(result)).isInstanceOf(TransportAlreadyClosedException.class);
        peer.onClose().block(PATIENCE);
    }

    @Test
    void itDoesNotWaitForASubscription() {
        start(builder -> builder.requestTimeout(ENDLESS));
        CompletableFuture<JsonNode> listen =
                peer.request("subscriptions/listen", null).toFuture();

        peer.closeAfterCalls(ENDLESS).block(PATIENCE);

        assertThat(failureOf(listen)).isInstanceOf(TransportAlreadyClosedException.class);
    }

    @Test
    void aHandlerCanChainIt() {
        start(builder -> builder.onRequest(
                "quit", call -> call.peer().closeAfterCalls(ENDLESS).then(Mono.empty())));

        send(request(1, "quit"));

        assertThat(message(1).has("result")).isTrue();
        peer.onClose().block(PATIENCE);
    }
}
