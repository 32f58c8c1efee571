package dev.sluice.transport;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static dev.sluice.transport.testkit.internal.Messages.request;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.testkit.internal.Recorder;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;
import tools.jackson.databind.JsonNode;

/** Interceptors on a peer, for the requests that it answers and those that it makes. */
class InterceptorTest extends PeerFixture {
    private final List<String> seen = new CopyOnWriteArrayList<>();

    @Test
    void theFirstInterceptorSeesARequestFirstAndItsResultLast() {
        start(builder -> builder.interceptor(marking("a"))
                .interceptor(marking("b"))
                .onRequest("echo", call -> Mono.just(call.params())));

        send("'id':7,'method':'echo','params':{'trail':''}");

        assertThat(message(1)).isEqualTo(json("{'jsonrpc':'2.0','id':7,'result':{'trail':'>a>b<b<a'}}"));
        assertThat(seen).containsExactly("a INBOUND 7 echo", "b INBOUND 7 echo");
    }

    @Test
    void aRequestThatThePeerMakesIsChangedAndTheCallersTreeIsNot() {
        start(builder -> builder.interceptor(marking("a")));
        JsonNode params = json("{'trail':''}");

        CompletableFuture<JsonNode> result = peer.request("ask", params).toFuture();
        assertThat(message(1)).isEqualTo(json("{'jsonrpc':'2.0','id':1,'method':'ask','params':{'trail':'>a'}}"));
        send("'id':1,'result':{'trail':'.'}");

        assertThat(resultOf(result)).isEqualTo(json("{'trail':'.<a'}"));
        assertThat(params).isEqualTo(json("{'trail':''}"));
        assertThat(seen).containsExactly("a OUTBOUND 1 ask");
    }

    @Test
    void anInterceptorCanAnswerOrRefuseByItself() {
        start(builder -> builder.interceptor((request, next) -> request.method().equals("cached")
                        ? Mono.just(json("{'from':'cache'}"))
                        : Mono.error(new JsonRpcException(-1, "Not allowed")))
                .onOtherRequest(call -> Mono.fromRunnable(() -> seen.add("handler"))));

        assertThat(peer.request("cached", null).block(PATIENCE)).isEqualTo(json("{'from':'cache'}"));
        send("'id':1,'method':'cached'");
        send("'id':2,'method':'secret'");

        assertThat(message(1).get("result")).isEqualTo(json("{'from':'cache'}"));
        assertThat(message(2).get("error")).isEqualTo(json("{'code':-1,'message':'Not allowed'}"));
        assertThat(seen).isEmpty();
    }

    @Test
    void aRetryGetsANewIdAndARequestWithNoParametersStaysWithout() {
        start(builder ->
                builder.interceptor((request, next) -> next.apply(request).retry(1)));

        CompletableFuture<JsonNode> result = peer.request("ping", null).toFuture();
        assertThat(message(1)).isEqualTo(request(1, "ping"));
        send("'id':1,'error':{'code':-1,'message':'Busy'}");
        assertThat(message(2)).isEqualTo(request(2, "ping"));
        send("'id':2,'result':{}");

        assertThat(resultOf(result)).isEmpty();
    }

    @Test
    void itSeesEveryOutcomeOfAHandlerButNoNotification() {
        start(builder -> builder.interceptor((request, next) -> next.apply(request)
                        .doOnNext(result -> seen.add(result.toString()))
                        .doOnError(failure -> seen.add(failure.getClass().getSimpleName()))
                        .doOnCancel(() -> seen.add("cancelled")))
                .onRequest("empty", call -> Mono.empty())
                .onRequest("never", call -> Mono.never())
                .onRequest("broken", call -> {
                    throw new NoClassDefFoundError("missing");
                }));

        send("'id':1,'method':'never'");
        send("'method':'notifications/cancelled','params':{'requestId':1}");
        send("'id':2,'method':'empty'");
        send("'id':3,'method':'broken'");
        send("'id':4,'method':'unknown'");

        assertThat(fromPeer.await(3))
                .map(reply -> reply.at("/error/code").asInt(0))
                .containsExactly(0, -32603, -32601);
        assertThat(seen).containsExactly("cancelled", "{}", "NoClassDefFoundError", "JsonRpcException");
    }

    @Test
    void whateverAnInterceptorThrowsFailsOnlyItsCall() {
        start(builder -> builder.interceptor((request, next) -> {
                    if (request.method().equals("broken")) {
                        throw new NoClassDefFoundError("missing");
                    }
                    return next.apply(request);
                })
                .onOtherRequest(call -> Mono.empty()));

        send("'id':1,'method':'broken'");
        send("'id':2,'method':'fine'");

        assertThat(message(1).at("/error/code").intValue()).isEqualTo(-32603);
        assertThat(message(2).has("result")).isTrue();
        assertThat(failureOf(peer.request("broken", null))).isInstanceOf(NoClassDefFoundError.class);
        peer.closeAfterCalls(Duration.ofMinutes(5)).block(PATIENCE);
    }

    @Test
    void itRunsInTheContextOfTheCallerOrOfServe() {
        peer = JsonRpcPeer.builder(pair.server())
                .interceptor((request, next) ->
                        Mono.deferContextual(context -> Mono.just(json("{}").put("user", context.<String>get("user")))))
                .build();
        fromPeer = Recorder.of(pair.client().inbound());
        peer.serve().contextWrite(Context.of("user", "server")).subscribe();
        pair.client().start().block(PATIENCE);

        send("'id':1,'method':'who'");

        assertThat(message(1).at("/result/user").asString()).isEqualTo("server");
        assertThat(peer.request("who", null)
                        .contextWrite(Context.of("user", "caller"))
                        .block(PATIENCE))
                .isEqualTo(json("{'user':'caller'}"));
    }

    private Interceptor marking(String name) {
        return (request, next) -> {
            seen.add(name + " " + request.direction() + " " + request.id() + " " + request.method());
            return next.apply(request.withParams(extend(request.params(), ">" + name)))
                    .map(result -> extend(result, "<" + name));
        };
    }

    private static JsonNode extend(JsonNode holder, String step) {
        return json("{}").put("trail", holder.get("trail").asString() + step);
    }
}
