package dev.sluice.spring;

import dev.sluice.mcp.SluiceClientTransport;
import dev.sluice.spring.ConnectionStatus.State;
import dev.sluice.transport.stdio.client.SupervisedTransport;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.TypeRef;
import io.modelcontextprotocol.spec.McpClientTransport;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCMessage;
import java.util.List;
import java.util.function.Function;
import reactor.core.publisher.Mono;

/** One of Spring AI's stdio connections: the SDK's transport over a supervised child, and its status. */
final class Connection implements McpClientTransport {

    private final String name;
    private final boolean optional;
    private final SluiceClientTransport transport;
    private volatile ConnectionStatus status = new ConnectionStatus();

    Connection(String name, boolean optional, SupervisedTransport.Builder supervisor, McpJsonMapper mapper) {
        this.name = name;
        this.optional = optional;
        this.transport = SluiceClientTransport.relaunching(() -> watched(supervisor.build()), mapper);
    }

    String name() {
        return name;
    }

    boolean isOptional() {
        return optional;
    }

    ConnectionStatus status() {
        return status;
    }

    /** A client whose {@code initialize} failed connects again at its next call, and then gets a new launch. */
    @Override
    public Mono<Void> connect(Function<Mono<JSONRPCMessage>, Mono<JSONRPCMessage>> handler) {
        // The SDK subscribes with no error handler. It gets the same failure from the send that follows.
        return transport
                .connect(handler)
                .doOnSuccess(done -> status.started())
                .doOnError(failure -> status.failed(String.valueOf(failure.getMessage())))
                .onErrorComplete();
    }

    @Override
    public Mono<Void> sendMessage(JSONRPCMessage message) {
        return transport.sendMessage(message);
    }

    @Override
    public <T> T unmarshalFrom(Object data, TypeRef<T> type) {
        return transport.unmarshalFrom(data, type);
    }

    @Override
    public List<String> protocolVersions() {
        return transport.protocolVersions();
    }

    @Override
    public Mono<Void> closeGracefully() {
        return transport.closeGracefully().doFirst(() -> status.end(State.CLOSED));
    }

    private SupervisedTransport watched(SupervisedTransport launch) {
        ConnectionStatus fresh = new ConnectionStatus();
        fresh.watch(launch);
        status = fresh;
        return launch;
    }
}
