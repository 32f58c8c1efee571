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

    private record Attempt(SluiceClientTransport transport, ConnectionStatus status) {}

    private final String name;
    private final boolean optional;
    private final SupervisedTransport.Builder supervisor;
    private final McpJsonMapper mapper;
    private volatile Attempt attempt;
    private boolean closed;

    Connection(String name, boolean optional, SupervisedTransport.Builder supervisor, McpJsonMapper mapper) {
        this.name = name;
        this.optional = optional;
        this.supervisor = supervisor;
        this.mapper = mapper;
        this.attempt = newAttempt();
    }

    String name() {
        return name;
    }

    boolean isOptional() {
        return optional;
    }

    ConnectionStatus status() {
        return attempt.status();
    }

    /** A client whose {@code initialize} failed connects again at its next call, and then gets a new launch. */
    @Override
    public Mono<Void> connect(Function<Mono<JSONRPCMessage>, Mono<JSONRPCMessage>> handler) {
        return Mono.defer(() -> {
            Attempt current = usableAttempt();
            // The SDK subscribes with no error handler. It gets the same failure from the send that follows.
            return current.transport()
                    .connect(handler)
                    .doOnSuccess(done -> current.status().started())
                    .doOnError(failure -> current.status().failed(String.valueOf(failure.getMessage())))
                    .onErrorComplete();
        });
    }

    @Override
    public Mono<Void> sendMessage(JSONRPCMessage message) {
        return attempt.transport().sendMessage(message);
    }

    @Override
    public <T> T unmarshalFrom(Object data, TypeRef<T> type) {
        return mapper.convertValue(data, type);
    }

    @Override
    public List<String> protocolVersions() {
        return attempt.transport().protocolVersions();
    }

    @Override
    public Mono<Void> closeGracefully() {
        return Mono.defer(() -> lastAttempt().transport().closeGracefully());
    }

    private Attempt newAttempt() {
        SupervisedTransport transport = supervisor.build();
        ConnectionStatus status = new ConnectionStatus();
        status.watch(transport);
        return new Attempt(new SluiceClientTransport(transport, mapper), status);
    }

    private synchronized Attempt usableAttempt() {
        if (!closed && status().snapshot().state() == State.FAILED) {
            attempt = newAttempt();
        }
        return attempt;
    }

    private synchronized Attempt lastAttempt() {
        closed = true;
        status().end(State.CLOSED);
        return attempt;
    }
}
