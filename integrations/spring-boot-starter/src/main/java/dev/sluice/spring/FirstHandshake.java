package dev.sluice.spring;

import io.modelcontextprotocol.spec.McpSchema;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCMessage;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCRequest;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCResponse;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import reactor.core.Exceptions;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/**
 * The first {@code initialize} of one launch. The SDK gives that request no more time than any other, and then starts
 * over with a new session. Here the child is asked only once, and its answer serves whichever session is waiting.
 */
final class FirstHandshake {

    private final Sinks.One<JSONRPCResponse> response = Sinks.one();
    private final AtomicReference<@Nullable Object> sentId = new AtomicReference<>();
    private volatile boolean answered;
    private volatile @Nullable Throwable failure;

    /** Gives the response to this request. Only the first request is sent, by subscribing to {@code sending}. */
    Mono<JSONRPCMessage> ask(JSONRPCRequest request, Mono<Void> sending) {
        if (sentId.compareAndSet(null, request.id())) {
            sending.subscribe(null, this::fail);
        }
        return response.asMono()
                .map(first ->
                        new JSONRPCResponse(McpSchema.JSONRPC_VERSION, request.id(), first.result(), first.error()));
    }

    boolean isAnsweredBy(JSONRPCResponse message) {
        return !answered && Objects.equals(message.id(), sentId.get());
    }

    void accept(JSONRPCResponse answer) {
        answered = true;
        response.tryEmitValue(answer);
    }

    boolean isAnswered() {
        return answered;
    }

    /** A failure that came while no session was waiting is seen only here. */
    void throwIfFailed() {
        Throwable cause = failure;
        if (cause != null) {
            throw Exceptions.propagate(cause);
        }
    }

    private void fail(Throwable cause) {
        failure = cause;
        response.tryEmitError(cause);
    }
}
