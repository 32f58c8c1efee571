package dev.sluice.spring;

import dev.sluice.mcp.SluiceClientTransport;
import dev.sluice.transport.TransportException;
import dev.sluice.transport.stdio.client.SupervisedTransport;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.TypeRef;
import io.modelcontextprotocol.spec.McpClientTransport;
import io.modelcontextprotocol.spec.McpSchema;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCMessage;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCNotification;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCRequest;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCResponse;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.util.context.ContextView;

/**
 * One of Spring AI's stdio connections: the SDK's transport over a supervised child, and its status. A launch whose
 * first {@code initialize} fails is ended, and the client's next attempt gets a new one.
 */
final class Connection implements McpClientTransport, ManagedServer {

    /** How a connection behaves when its server cannot start. */
    record Policy(boolean optional, boolean keepTrying, Duration handshakeTimeout) {}

    private record Launch(SupervisedTransport supervisor, FirstHandshake handshake) {}

    private final String name;
    private final Policy policy;
    private final ConnectionStatus status;
    private final SluiceClientTransport transport;
    private final Sinks.Empty<Void> closed = Sinks.empty();
    private final AtomicReference<Launch> launch = new AtomicReference<>();
    private volatile Function<Mono<JSONRPCMessage>, Mono<JSONRPCMessage>> session = Function.identity();

    Connection(
            String name,
            Policy policy,
            SupervisedTransport.Builder supervisor,
            McpJsonMapper mapper,
            Instruments instruments) {
        this.name = name;
        this.policy = policy;
        this.status = new ConnectionStatus();
        this.transport = SluiceClientTransport.relaunching(
                () -> {
                    SupervisedTransport fresh = supervisor.build();
                    status.watch(fresh);
                    instruments.measurements().watchTransport(name, fresh);
                    launch.set(new Launch(fresh, new FirstHandshake()));
                    return fresh;
                },
                mapper);
        instruments.interceptors(name).forEach(transport::interceptor);
    }

    @Override
    public Kind kind() {
        return Kind.CONNECTION;
    }

    @Override
    public String name() {
        return name;
    }

    Policy policy() {
        return policy;
    }

    State state() {
        return status.state();
    }

    @Override
    public Report report() {
        return status.report(policy.optional());
    }

    @Override
    public Mono<Void> restart() {
        return Mono.defer(() -> handshake().isAnswered()
                ? latest().supervisor().restart()
                : Mono.error(
                        new TransportException("The connection has not started yet, so it has no child to restart")));
    }

    /** The handshake of the latest launch. */
    FirstHandshake handshake() {
        return latest().handshake();
    }

    /** Ends a launch that did not come to serve. The result tells when its child is gone. */
    Mono<Void> giveUp(String reason) {
        return giveUp(latest(), reason);
    }

    /** Completes when the app closes the connection. */
    Mono<Void> onClose() {
        return closed.asMono();
    }

    @Override
    public Mono<Void> connect(Function<Mono<JSONRPCMessage>, Mono<JSONRPCMessage>> handler) {
        return transport
                .connect(incoming -> incoming.flatMap(this::receive))
                .doFirst(() -> session = handler)
                // The SDK subscribes with no error handler. It gets the same failure from the send that follows.
                .onErrorComplete();
    }

    @Override
    public Mono<Void> sendMessage(JSONRPCMessage message) {
        if (message instanceof JSONRPCRequest request && request.method().equals(McpSchema.METHOD_INITIALIZE)) {
            return Mono.deferContextual(context -> initialize(request, context));
        }
        if (message instanceof JSONRPCNotification notification
                && notification.method().equals(McpSchema.METHOD_NOTIFICATION_INITIALIZED)) {
            return transport.sendMessage(message).doFirst(status::initialized);
        }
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
        return transport.closeGracefully().doFirst(() -> {
            status.closed();
            closed.tryEmitEmpty();
        });
    }

    private Mono<Void> initialize(JSONRPCRequest request, ContextView context) {
        Launch asked = latest();
        Function<Mono<JSONRPCMessage>, Mono<JSONRPCMessage>> asker = session;
        Mono<Void> sending = transport
                .sendMessage(request)
                .timeout(policy.handshakeTimeout())
                .onErrorMap(TimeoutException.class, late -> handshakeTimedOut())
                .doOnError(failure -> giveUp(asked, String.valueOf(failure.getMessage())))
                .contextWrite(context);
        return asked.handshake()
                .ask(request, sending)
                .flatMap(response -> asker.apply(Mono.just(response)))
                .then();
    }

    private TransportException handshakeTimedOut() {
        return new TransportException("It did not answer initialize in time ("
                + policy.handshakeTimeout().toMillis() + " ms). If it is slow to start, raise "
                + ServersFile.Use.CONNECTIONS.section(name).property("handshake-timeout"));
    }

    private Mono<JSONRPCMessage> receive(JSONRPCMessage message) {
        Launch from = latest();
        if (!(message instanceof JSONRPCResponse response) || !from.handshake().isAnsweredBy(response)) {
            return session.apply(Mono.just(message));
        }
        if (response.error() != null) {
            giveUp(
                    from,
                    "It refused initialize: "
                            + JsonFile.quote(String.valueOf(response.error().message())));
        }
        from.handshake().accept(response);
        return Mono.empty();
    }

    private Mono<Void> giveUp(Launch failed, String reason) {
        status.failed(reason);
        failed.supervisor().close().subscribe();
        return failed.supervisor().onClose();
    }

    private Launch latest() {
        return Objects.requireNonNull(launch.get());
    }
}
