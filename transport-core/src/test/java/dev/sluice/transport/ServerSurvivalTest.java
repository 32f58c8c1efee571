package dev.sluice.transport;

import static dev.sluice.transport.testkit.internal.Messages.note;
import static dev.sluice.transport.testkit.internal.Messages.padded;
import static dev.sluice.transport.testkit.internal.Messages.request;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.eventually;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static dev.sluice.transport.testkit.internal.Waits.steadily;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.JsonRpcPeer.Call;
import dev.sluice.transport.internal.lifecycle.Role;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.event.Level;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.util.context.Context;
import tools.jackson.databind.JsonNode;

/** A server whose client does not read, and whose own code throws errors. */
class ServerSurvivalTest extends ScriptedTransport {

    @ParameterizedTest
    @ValueSource(ints = {1000, 100_000})
    void aClientThatReadsNoReplyAndClosesTheInputDoesNotKeepTheServer(int replyBytes) {
        options = options.withDrainTimeout(Duration.ofMillis(200));
        out.stall();
        IntStream.range(0, 100).forEach(id -> in.give(padded(request(id, "ask"), 1000)));
        in.end();

        serve(call -> Mono.just(padded(note(0), replyBytes))).block(PATIENCE);

        assertThat(log.lines(Level.WARN)).anyMatch(line -> line.contains("drainTimeout"));
    }

    @Test
    void aClientThatWritesAllBeforeItReadsGetsEveryReplyInOrder() {
        out.stall();
        IntStream.range(0, 500).forEach(id -> in.give(padded(request(id, "ask"), 999)));
        in.end();
        CompletableFuture<Void> served = serve(call -> Mono.empty()).toFuture();

        eventually(() -> assertThat(in.bytesRead()).isEqualTo(500_000));
        out.resume();

        resultOf(served);
        assertThat(out.messages())
                .map(reply -> reply.get("id").intValue())
                .isEqualTo(IntStream.range(0, 500).boxed().toList());
    }

    @Test
    void repliesThatWaitForRoomAreNoFaultAndAreEncodedAtMostTwice() {
        options = options.withMaxPendingBytes(1000);
        AtomicInteger encodings = new AtomicInteger();
        out.stall();
        CompletableFuture<Void> served = build(Role.CLIENT)
                .serve(in -> Flux.range(0, 3)
                        .map(n -> padded(note(n), 2000).putPOJO("pojo", new Getter(encodings::incrementAndGet))))
                .toFuture();

        steadily(() -> assertThat(encodings).hasValue(2));
        out.resume();

        resultOf(served);
        assertThat(out.messages()).hasSize(3);
        assertThat(encodings.get()).isLessThanOrEqualTo(5);
        steadily(() -> assertThat(errors).isEmpty());
    }

    static List<Error> errors() {
        return List.of(new NoClassDefFoundError("lost"), new AssertionError("wrong"), new OutOfMemoryError("full"));
    }

    @ParameterizedTest
    @MethodSource("errors")
    void aResultWhoseGetterThrowsIsAnsweredAsAnInternalError(Error thrown) {
        in.give(request(1, "ask")).give(request(2, "ask")).end();

        serve(call -> Mono.just(note(0).putPOJO("pojo", new Getter(() -> {
                    throw thrown;
                }))))
                .block(PATIENCE);

        assertThat(out.messages())
                .map(reply -> reply.at("/error/code").intValue())
                .containsExactly(-32603, -32603);
    }

    @Test
    void anErrorAsAWaitingReplyIsTriedAgainFailsThatReplyAlone() {
        options = options.withMaxPendingBytes(1000);
        Sinks.Empty<Void> work = Sinks.empty();
        AtomicInteger encodings = new AtomicInteger();
        Getter failsTheSecondTime = new Getter(() -> {
            if (encodings.incrementAndGet() == 2) {
                throw new OutOfMemoryError("Java heap space");
            }
        });
        out.stall();
        in.give(request(1, "ask")).give(request(2, "ask")).give(request(3, "ask"));
        serve(call -> work.asMono()
                        .thenReturn(padded(note(0), 2000)
                                .putPOJO("pojo", call.id().intValue() == 2 ? failsTheSecondTime : 0)))
                .subscribe();
        eventually(() -> assertThat(work.currentSubscriberCount()).isEqualTo(3));
        work.tryEmitEmpty();

        out.resume();

        eventually(() -> assertThat(out.messages()).hasSize(3));
        assertThat(out.messages())
                .filteredOn(reply -> reply.has("error"))
                .map(reply -> reply.get("id").intValue())
                .containsExactly(2);
    }

    @Test
    void aListenerThatThrowsKeepsTheCloseFromNoOtherListener() {
        start(Role.SERVER).onClose().subscribe(null, null, () -> {
            throw new NoClassDefFoundError("in a listener");
        });
        CompletableFuture<Void> next = transport.onClose().toFuture();

        transport.close().block(PATIENCE);

        assertThat(next).isCompleted();
    }

    @Test
    void anErrorFromTheOutputOfServeFailsIt() {
        Mono<Void> served = build(Role.SERVER)
                .serve(in -> Flux.range(0, 3).map(n -> {
                    throw new NoClassDefFoundError("in a handler");
                }));

        assertThat(failureOf(served)).isInstanceOf(NoClassDefFoundError.class);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void handlersRunInTheContextOfTheStartAndASendInThatOfItsCaller(boolean serve) {
        List<String> senders = new CopyOnWriteArrayList<>();
        Transport noting = new ForwardingTransport(build(Role.SERVER)) {
            @Override
            public Mono<Void> send(JsonNode envelope) {
                return Mono.deferContextual(
                        context -> super.send(envelope).doFirst(() -> senders.add(context.get("who"))));
            }
        };
        JsonRpcPeer peer = JsonRpcPeer.builder(noting)
                .onRequest(
                        "ask",
                        call -> Mono.deferContextual(
                                context -> Mono.just(note(0).put("who", context.<String>get("who")))))
                .build();
        (serve ? peer.serve() : peer.start())
                .contextWrite(Context.of("who", "host"))
                .subscribe();

        in.give(request(1, "ask"));
        eventually(() -> assertThat(out.messages()).hasSize(1));
        peer.request("ping", null)
                .contextWrite(Context.of("who", "caller"))
                .onErrorComplete()
                .subscribe();

        assertThat(out.messages().get(0).at("/result/who").stringValue()).isEqualTo("host");
        assertThat(senders).containsExactly("host", "caller");
    }

    private Mono<Void> serve(Function<Call, Mono<JsonNode>> handler) {
        return JsonRpcPeer.builder(build(Role.SERVER))
                .logger(log)
                .onRequest("ask", handler)
                .build()
                .serve();
    }

    /** A value that runs code as it is encoded. */
    public static final class Getter {

        private final Runnable onRead;

        Getter(Runnable onRead) {
            this.onRead = onRead;
        }

        public int getValue() {
            onRead.run();
            return 1;
        }
    }
}
