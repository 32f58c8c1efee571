package dev.sluice.transport;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static dev.sluice.transport.testkit.internal.Messages.note;
import static dev.sluice.transport.testkit.internal.Messages.request;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.internal.lifecycle.Role;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** A handler that closes through a wrapper does not wait for itself, though each close() is a new Mono. */
class DecoratedCloseTest extends ScriptedTransport {
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aPeersHandlerIsAnswered(boolean blocks) {
        Transport wrapper = decorated();
        JsonRpcPeer peer = JsonRpcPeer.builder(wrapper)
                .onRequest("quit", call -> close(wrapper, blocks).then(Mono.empty()))
                .build();
        in.give(request(1, "quit"));

        peer.serve().block(PATIENCE);

        assertThat(out.messages()).containsExactly(json("{'jsonrpc':'2.0','id':1,'result':{}}"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aHandlerOfServeIsAnswered(boolean blocks) {
        Transport wrapper = decorated();
        in.give(note(1));

        wrapper.serve(messages ->
                        messages.concatMap(message -> close(wrapper, blocks).thenReturn(message)))
                .block(PATIENCE);

        assertThat(out.messages()).containsExactly(note(1));
    }

    private static Mono<Void> close(Transport wrapper, boolean blocks) {
        return blocks
                ? Mono.fromRunnable(() -> wrapper.close().block())
                : wrapper.close().subscribeOn(Schedulers.boundedElastic());
    }

    private Transport decorated() {
        return new ForwardingTransport(build(Role.SERVER)) {
            @Override
            public Mono<Void> close() {
                return super.close().doOnSubscribe(subscription -> log.debug("Closing"));
            }
        };
    }
}
