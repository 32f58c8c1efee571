package dev.sluice.mcp;

import dev.sluice.transport.Interceptor;
import dev.sluice.transport.Transport;
import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCMessage;
import io.modelcontextprotocol.modern.client.transport.McpClientTransport;
import io.modelcontextprotocol.modern.client.transport.McpTransportRequest;
import java.util.Objects;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * The SDK's client transport for revision 2026-07-28, over Sluice. It replaces {@code StdioMcpClientTransport}, and
 * needs SDK 2.2.0.
 *
 * <p>The first request starts the transport. A request that could not be sent fails with the transport's own
 * exception. One that was open when the server ended fails with {@code McpResponseLostException}, whose cause names
 * the exit. The SDK's client does not close its transport: that is the caller's job.
 */
public final class SluiceModernClientTransport implements McpClientTransport, AutoCloseable {

    private final Transport transport;
    private final Interceptors interceptors = new Interceptors();
    private final Mono<InterceptedExchanges> started;

    /**
     * Talks to a child process, with the defaults of {@link SdkStdio#client}.
     *
     * @param server what to launch
     * @param mapper the SDK's JSON mapper
     */
    public SluiceModernClientTransport(ServerParameters server, McpJsonMapper mapper) {
        this(SdkStdio.client(server).build(), mapper);
    }

    /**
     * Talks over the given transport.
     *
     * @param transport a transport that has not been started, and whose {@code inbound()} has no subscriber
     * @param mapper the SDK's JSON mapper
     */
    public SluiceModernClientTransport(Transport transport, McpJsonMapper mapper) {
        this.transport = Objects.requireNonNull(transport, "transport");
        SdkJson json = new SdkJson(mapper);
        this.started = Mono.defer(() -> {
                    Exchanges exchanges = new Exchanges(transport, json);
                    return exchanges.start().thenReturn(new InterceptedExchanges(exchanges, json, interceptors.use()));
                })
                .cache();
    }

    /**
     * Adds an interceptor, for the client's requests. Each round of a call that needs input is one request.
     *
     * @param interceptor sees a request after those that were added before it
     * @return this transport
     * @throws IllegalStateException after the first request
     */
    public SluiceModernClientTransport interceptor(Interceptor interceptor) {
        interceptors.add(interceptor);
        return this;
    }

    /**
     * Sends a request, and emits its notifications and then its response. Cancelling, as the request's round timeout
     * does, sends {@code notifications/cancelled}.
     */
    @Override
    public Flux<JSONRPCMessage> exchange(McpTransportRequest request) {
        return request.withRoundTimeout(started.flatMapMany(exchanges -> exchanges.open(request.message())));
    }

    /**
     * Closes the transport.
     *
     * @return the transport's {@link Transport#close() close}, which completes when a child process is gone
     */
    public Mono<Void> closeGracefully() {
        return transport.close();
    }

    /** Closes the transport, and waits for that unless this is one of Reactor's non-blocking threads. */
    @Override
    public void close() {
        if (Schedulers.isInNonBlockingThread()) {
            transport.close().subscribe();
        } else {
            transport.close().block();
        }
    }
}
