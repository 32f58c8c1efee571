package dev.sluice.transport;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static dev.sluice.transport.testkit.internal.Messages.request;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.eventually;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static dev.sluice.transport.testkit.internal.Waits.steadily;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.testkit.internal.Waits;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.event.Level;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;
import tools.jackson.databind.JsonNode;

/** Handlers that block: on a scheduler they may, and on the reader they are named in a warning. */
class BlockingHandlersTest extends PeerFixture {
    private final Scheduler scheduler = Schedulers.newBoundedElastic(4, 4, "handlers");
    private final CountDownLatch running = new CountDownLatch(1);
    private final CountDownLatch release = new CountDownLatch(1);

    @AfterEach
    void endTheScheduler() {
        release.countDown();
        scheduler.dispose();
    }

    @Test
    void aHandlerCanBlockOnACallBackWhileOthersAreAnswered() {
        start(builder -> builder.handlerScheduler(scheduler)
                .onRequest(
                        "ask",
                        call -> Mono.just(
                                call.peer().request("roots/list", null).block()))
                .onRequest("ping", call -> Mono.empty()));

        send("'id':'a','method':'ask'");
        assertThat(message(1)).isEqualTo(request(1, "roots/list"));
        send("'id':'b','method':'ping'");
        assertThat(message(2).get("id").asString()).isEqualTo("b");
        send("'id':1,'result':{'roots':[]}");

        assertThat(message(3)).isEqualTo(json("{'jsonrpc':'2.0','id':'a','result':{'roots':[]}}"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anyThrowableIsAnswered(boolean insideTheMono) {
        Iterator<Error> errors = List.of(new NoClassDefFoundError(), new OutOfMemoryError(), new AssertionError())
                .iterator();
        Supplier<Mono<JsonNode>> broken = () -> {
            throw errors.next();
        };
        start(builder -> builder.handlerScheduler(scheduler)
                .onRequest("work", call -> insideTheMono ? Mono.defer(broken) : broken.get()));

        for (int id = 1; id <= 3; id++) {
            send(request(id, "work"));
            assertThat(message(id).at("/error/code").intValue()).isEqualTo(-32603);
        }
    }

    @Test
    void aSchedulerThatRefusesTheWorkFailsOnlyThatRequest() {
        scheduler.dispose();
        start(builder -> builder.handlerScheduler(scheduler).onRequest("work", call -> Mono.empty()));

        send(request(1, "work"));
        send(request(2, "unknown"));

        assertThat(fromPeer.await(2))
                .map(reply -> reply.at("/error/code").intValue())
                .containsExactly(-32603, -32601);
    }

    @Test
    void aCancellationInterruptsTheHandlerAndNothingIsAnsweredOrLogged() {
        CompletableFuture<Boolean> interrupted = new CompletableFuture<>();
        start(builder -> builder.handlerScheduler(scheduler).onRequest("work", call -> {
            running.countDown();
            Waits.await(release);
            interrupted.complete(Thread.currentThread().isInterrupted());
            throw new IllegalStateException("Interrupted");
        }));
        send(request(1, "work"));
        Waits.await(running);

        send("'method':'notifications/cancelled','params':{'requestId':1}");

        assertThat(resultOf(interrupted)).isTrue();
        steadily(() -> assertThat(fromPeer.items()).isEmpty());
        assertThat(log.lines(Level.ERROR)).isEmpty();
    }

    @Test
    void aHandlerThatBlocksOnTheCloseDoesNotWaitForItself() {
        start(builder -> builder.handlerScheduler(scheduler).onRequest("quit", call -> {
            call.peer().close().block();
            return Mono.empty();
        }));

        send(request(1, "quit"));

        assertThat(message(1).has("result")).isTrue();
        peer.onClose().block(PATIENCE);
    }

    @Test
    void norDoesOneThatBlocksOnACloseAfterAnOpenCall() {
        start(builder -> builder.handlerScheduler(scheduler).onRequest("quit", call -> {
            call.peer().request("last", null).subscribe();
            call.peer()
                    .closeAfterCalls(Duration.ofMinutes(5))
                    .doOnSubscribe(closing -> running.countDown())
                    .block();
            return Mono.empty();
        }));
        send(request(7, "quit"));
        Waits.await(running);

        send("'id':1,'result':{}");

        assertThat(message(2).get("id").intValue()).isEqualTo(7);
    }

    @Test
    void aHandlerThatHoldsTheReaderIsNamedWhileItStillDoes() {
        start(builder -> builder.onRequest("quick", call -> Mono.empty()).onRequest("slow", call -> {
            Waits.await(release);
            return Mono.empty();
        }));

        send(request(1, "quick"));
        send(request(2, "slow"));

        eventually(() -> assertThat(log.lines(Level.WARN))
                .singleElement()
                .asString()
                .contains("\"slow\" has held the reader for over a second", "handlerScheduler"));
        release.countDown();
        assertThat(message(2).has("result")).isTrue();
    }
}
