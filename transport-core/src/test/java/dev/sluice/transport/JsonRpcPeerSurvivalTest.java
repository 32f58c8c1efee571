package dev.sluice.transport;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static dev.sluice.transport.testkit.internal.Messages.note;
import static dev.sluice.transport.testkit.internal.Messages.padded;
import static dev.sluice.transport.testkit.internal.Messages.request;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Proxy;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.event.Level;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/** What a peer survives: callbacks that throw, log lines that look like responses, and a wrapped transport. */
class JsonRpcPeerSurvivalTest extends PeerFixture {

    @Test
    void aHandlerThatThrowsAsItIsCancelledStopsNothing() {
        start(builder -> builder.onRequest("ping", call -> Mono.empty())
                .onRequest(
                        "wait",
                        call -> Mono.create(sink -> sink.onCancel(() -> {
                            throw new IllegalStateException("broken cleanup");
                        }))));

        send(request(1, "wait"));
        send("'method':'notifications/cancelled','params':{'requestId':1}");
        send(request(2, "ping"));

        assertThat(message(1).get("id").intValue()).isEqualTo(2);
        assertThat(log.lines(Level.ERROR)).singleElement().asString().contains("broken cleanup");
    }

    @Test
    void callersThatThrowLeaveNoOtherCallerWaiting() {
        start(builder -> builder);
        for (int n = 0; n < 2; n++) {
            peer.request("ask", null)
                    .doOnTerminate(() -> {
                        throw new NoClassDefFoundError("in a caller");
                    })
                    .subscribe();
        }
        CompletableFuture<JsonNode> answered = peer.request("ask", null).toFuture();
        CompletableFuture<JsonNode> open = peer.request("ask", null).toFuture();

        send("'id':1,'result':{}");
        send("'id':3,'result':{}");
        resultOf(answered);
        pair.client().close().block(PATIENCE);

        assertThat(failureOf(open)).isInstanceOf(TransportAlreadyClosedException.class);
    }

    @Test
    void aLogLineWithAnIdAndAResultAnswersNoCall() {
        start(builder -> builder);
        CompletableFuture<JsonNode> call = peer.request("ask", null).toFuture();

        send(json("{'level':30,'id':1,'result':'ok'}"));
        send("'id':1,'result':{'real':true}");

        assertThat(resultOf(call)).isEqualTo(json("{'real':true}"));
        assertThat(log.lines(Level.WARN)).singleElement().asString().contains("without \"jsonrpc\"");
    }

    @Test
    void aHandlerCanChainTheCloseOfATransportThatWrapsAnother() {
        Transport inner = pair.server();
        pair = new InMemoryTransport.Pair(pair.client(), (Transport) Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {Transport.class},
                (proxy, method, arguments) ->
                        method.getName().equals("equals") ? proxy == arguments[0] : method.invoke(inner, arguments)));
        start(builder -> builder.onRequest("stop", call -> call.peer().close().then(Mono.empty())));

        send(request(1, "stop"));

        assertThat(message(1).has("result")).isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"end of input", "fault", "cancel"})
    void serveEndsWithTheCloseAndFailsWithItsFault(String end) {
        pair = InMemoryTransport.pair(100);
        CompletableFuture<Void> served =
                JsonRpcPeer.builder(pair.server()).build().serve().toFuture();
        pair.client().start().block(PATIENCE);
        assertThat(served).isNotDone();

        switch (end) {
            case "end of input" -> {
                pair.client().close().subscribe();
                resultOf(served);
            }
            case "fault" -> {
                send(padded(note(0), 100));
                assertThat(failureOf(served)).isInstanceOf(LineTooLongException.class);
            }
            default -> served.cancel(true);
        }
        pair.server().onClose().block(PATIENCE);
    }
}
