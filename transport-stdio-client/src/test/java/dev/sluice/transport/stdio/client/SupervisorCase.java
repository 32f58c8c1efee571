package dev.sluice.transport.stdio.client;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static dev.sluice.transport.testkit.internal.Messages.request;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.testkit.internal.Recorder;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** A test that plays each child of a supervisor. */
abstract class SupervisorCase extends ChildProcessCase {

    static final ObjectNode INITIALIZE =
            request(1, "initialize").set("params", json("{'protocolVersion':'2025-11-25'}"));
    static final ObjectNode INITIALIZED = json("{'jsonrpc':'2.0','method':'notifications/initialized'}");

    SupervisedTransport transport;
    Recorder<JsonNode> inbound;
    Recorder<Throwable> errors;
    Recorder<UnexpectedExit> reconnects;

    private final BlockingQueue<Puppet> launched = new LinkedBlockingQueue<>();
    private final List<Puppet> played = new ArrayList<>();

    @AfterEach
    final void closeTheFifos() throws IOException {
        if (transport != null) {
            transport.close().block(PATIENCE);
        }
        for (Puppet child : played) {
            child.leave();
        }
    }

    final SupervisedTransport.Builder supervisor() {
        return supervisor(child -> child);
    }

    final SupervisedTransport.Builder supervisor(UnaryOperator<StdioClientTransport.Builder> options) {
        return SupervisedTransport.builder(() -> {
                    Puppet child = new Puppet(
                            directory,
                            builder -> options.apply(builder.logger(log)).build());
                    launched.add(child);
                    return (SupervisableTransport) child.transport();
                })
                .restartDelay(Duration.ZERO)
                .handshakeTimeout(ENDLESS)
                .logger(log);
    }

    /** Returns the first child. */
    final Puppet start(SupervisedTransport.Builder builder) throws Exception {
        return start(builder, message -> {});
    }

    final Puppet start(SupervisedTransport.Builder builder, Consumer<JsonNode> onMessage) throws Exception {
        transport = closedAfterwards(builder.build());
        inbound = Recorder.of(transport.inbound().doOnNext(onMessage));
        errors = Recorder.of(transport.errors());
        reconnects = Recorder.of(transport.onReconnect());
        transport.start().block(PATIENCE);
        return nextChild();
    }

    final Puppet nextChild() throws Exception {
        Puppet child = launched.poll(PATIENCE.toSeconds(), TimeUnit.SECONDS);
        assertThat(child).as("the next child").isNotNull();
        played.add(child);
        child.awaitFarEnd();
        return child;
    }

    final Puppet restart(Puppet child) throws Exception {
        child.leave();
        return nextChild();
    }

    /** Sends the message, and checks that it is the next to reach the child. */
    final void deliver(JsonNode message, Puppet child) throws IOException {
        transport.send(message).block(PATIENCE);
        assertThat(child.read()).isEqualTo(message);
    }

    static ObjectNode result(JsonNode request) {
        return json("{'jsonrpc':'2.0','result':{}}").set("id", request.get("id"));
    }

    static ObjectNode cancellation(JsonNode request) {
        ObjectNode message = json("{'jsonrpc':'2.0','method':'notifications/cancelled'}");
        message.putObject("params").set("requestId", request.get("id"));
        return message;
    }
}
