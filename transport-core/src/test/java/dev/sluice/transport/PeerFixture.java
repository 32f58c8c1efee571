package dev.sluice.transport;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;

import dev.sluice.transport.testkit.internal.Leaks;
import dev.sluice.transport.testkit.internal.Recorder;
import dev.sluice.transport.testkit.internal.RecordingLogger;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import tools.jackson.databind.JsonNode;

/** A peer on one end of an in-memory pair, and a test that plays the other end. */
abstract class PeerFixture {

    final RecordingLogger log = new RecordingLogger();

    InMemoryTransport.Pair pair = InMemoryTransport.pair();
    JsonRpcPeer peer;
    Recorder<JsonNode> fromPeer;

    void start(UnaryOperator<JsonRpcPeer.Builder> handlers) {
        start(handlers, Long.MAX_VALUE);
    }

    void start(UnaryOperator<JsonRpcPeer.Builder> handlers, long demand) {
        peer = handlers.apply(JsonRpcPeer.builder(pair.server()).logger(log)).build();
        fromPeer = Recorder.of(pair.client().inbound(), demand);
        peer.start().and(pair.client().start()).block(PATIENCE);
    }

    void send(JsonNode message) {
        pair.client().send(message).block(PATIENCE);
    }

    /** Sends a message with the protocol's version added. */
    void send(String members) {
        send(json("{'jsonrpc':'2.0'," + members + "}"));
    }

    /** The peer's message with this number, counted from one. */
    JsonNode message(int number) {
        return fromPeer.await(number).get(number - 1);
    }

    @AfterEach
    void nothingIsLeft() {
        pair.client().close().then(pair.server().close()).block(PATIENCE);
        Leaks.awaitNoSluiceThreads();
    }
}
