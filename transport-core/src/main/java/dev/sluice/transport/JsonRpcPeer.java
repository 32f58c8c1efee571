package dev.sluice.transport;

import dev.sluice.transport.internal.codec.Envelopes;
import dev.sluice.transport.internal.lifecycle.Options;
import dev.sluice.transport.internal.rpc.Dispatcher;
import dev.sluice.transport.internal.rpc.Routes;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/**
 * Requests and responses over any {@link Transport}, for a client, a server or both. It knows JSON-RPC and MCP's
 * cancellation, and no MCP feature.
 *
 * <p>Handlers and responses run on the transport's reader, in the order of arrival, so they must not block. Running
 * handlers are drain work: a close waits for their replies.
 */
@SuppressWarnings("exports") // Users need no JSpecify on their module path.
public final class JsonRpcPeer {

    private final Transport transport;
    private final Duration requestTimeout;
    private final Dispatcher dispatcher;

    private JsonRpcPeer(Builder builder) {
        this.transport = builder.transport;
        this.requestTimeout = builder.requestTimeout;
        Routes routes = new Routes(
                Map.copyOf(builder.requests),
                builder.otherRequests,
                Map.copyOf(builder.notifications),
                builder.otherNotifications);
        this.dispatcher = new Dispatcher(this, transport, routes, builder.maxInFlight, builder.logger);
    }

    /**
     * Begins a peer.
     *
     * @param transport a new transport, which the peer starts and reads
     * @return a builder with no handlers
     */
    public static Builder builder(Transport transport) {
        return new Builder(transport);
    }

    /**
     * Begins to read, and starts the transport. Handlers run in the {@code Context} of the subscriber.
     *
     * @return as {@link Transport#start()}
     */
    public Mono<Void> start() {
        return dispatcher.start();
    }

    /**
     * Runs the peer from start to close. A cancel closes it. Handlers run in the {@code Context} of the subscriber.
     *
     * @return ends when the transport has closed, with the fault that closed it if there was one
     */
    public Mono<Void> serve() {
        return start().then(onClose()).doOnCancel(() -> close().subscribe()).then(Mono.defer(dispatcher::outcome));
    }

    /**
     * Calls a method of the other side, with the peer's request timeout.
     *
     * @param method the method's name
     * @param params its parameters, or null for none
     * @return as {@link #request(String, JsonNode, Duration)}
     */
    public Mono<JsonNode> request(String method, @Nullable JsonNode params) {
        return request(method, params, requestTimeout);
    }

    /**
     * Calls a method of the other side, once for each subscription. A timeout or a cancel sends
     * {@code notifications/cancelled}, except for {@code initialize}.
     *
     * @param method the method's name
     * @param params its parameters, or null for none
     * @param timeout how long to wait for the response
     * @return the result; fails with {@link JsonRpcException} for an error response, {@link TimeoutException} for
     *     none, and at once with the cause when the send fails or input ends
     */
    public Mono<JsonNode> request(String method, @Nullable JsonNode params, Duration timeout) {
        return dispatcher.request(
                Objects.requireNonNull(method, "method"), params, Options.positive("timeout", timeout));
    }

    /**
     * Sends a message that gets no response.
     *
     * @param method the notification's name
     * @param params its parameters, or null for none
     * @return as {@link Transport#send}
     */
    public Mono<Void> sendNotification(String method, @Nullable JsonNode params) {
        return transport.send(Envelopes.call(null, Objects.requireNonNull(method, "method"), params));
    }

    /**
     * Closes the transport, once running handlers have replied. A client cancels its handlers of requests, since its
     * server is gone by then.
     *
     * @return as {@link Transport#close()}
     */
    public Mono<Void> close() {
        return transport.close();
    }

    /**
     * Waits for the close without starting it.
     *
     * @return as {@link Transport#onClose()}
     */
    public Mono<Void> onClose() {
        return transport.onClose();
    }

    /**
     * A request or a notification from the other side.
     *
     * @param id the request's id, or a missing node for a notification
     * @param method the method's name
     * @param params the parameters, or an empty object if there were none
     * @param peer the peer that received it, for calls back
     */
    public record Call(JsonNode id, String method, JsonNode params, JsonRpcPeer peer) {}

    /** Collects a peer's handlers and options. */
    public static final class Builder {

        private final Transport transport;
        private final Map<String, Routes.Handler> requests = new HashMap<>();
        private final Map<String, Routes.Handler> notifications = new HashMap<>();
        private Routes.Handler otherRequests = Routes::methodNotFound;
        private Routes.Handler otherNotifications = call -> Mono.empty();
        private Duration requestTimeout = Duration.ofSeconds(60);
        private int maxInFlight = 4096;
        private Logger logger = LoggerFactory.getLogger(JsonRpcPeer.class);

        private Builder(Transport transport) {
            this.transport = Objects.requireNonNull(transport, "transport");
        }

        /**
         * Handles one method's requests. An empty {@code Mono} answers {@code {}}. A {@link JsonRpcException} is
         * answered as it is; any other failure is answered -32603, with its detail in the log only.
         *
         * @param method the method's name
         * @param handler gives the result
         * @return this builder
         */
        public Builder onRequest(String method, Function<? super Call, ? extends Mono<? extends JsonNode>> handler) {
            return add(requests, method, handler::apply);
        }

        /**
         * Handles the requests that have no handler of their own. By default they are answered -32601.
         *
         * @param handler as for {@link #onRequest}
         * @return this builder
         */
        public Builder onOtherRequest(Function<? super Call, ? extends Mono<? extends JsonNode>> handler) {
            otherRequests = handler::apply;
            return this;
        }

        /**
         * Handles one method's notifications. A failure is logged.
         *
         * @param method the notification's name
         * @param handler gives the work to do
         * @return this builder
         */
        public Builder onNotification(String method, Function<? super Call, ? extends Mono<?>> handler) {
            return add(notifications, method, handler::apply);
        }

        /**
         * Handles the notifications that have no handler of their own. By default they are ignored.
         *
         * @param handler as for {@link #onNotification}
         * @return this builder
         */
        public Builder onOtherNotification(Function<? super Call, ? extends Mono<?>> handler) {
            otherNotifications = handler::apply;
            return this;
        }

        /**
         * Sets how long a request waits for its response.
         *
         * @param timeout 60 seconds by default
         * @return this builder
         */
        public Builder requestTimeout(Duration timeout) {
            requestTimeout = Options.positive("requestTimeout", timeout);
            return this;
        }

        /**
         * Bounds the running handlers. At the bound the peer pauses reading, but only while it has no open call of its
         * own, and for at most a second with no handler ending. Otherwise it reads on, so that responses and
         * cancellations get through, and answers further requests with -32603.
         *
         * @param count 4,096 by default
         * @return this builder
         */
        public Builder maxInFlight(int count) {
            Options.positive("maxInFlight", count);
            maxInFlight = count;
            return this;
        }

        /**
         * Sets where the peer logs.
         *
         * @param value by default the logger of {@link JsonRpcPeer}
         * @return this builder
         */
        public Builder logger(Logger value) {
            logger = Objects.requireNonNull(value, "logger");
            return this;
        }

        /** {@return a peer that has not been started} */
        public JsonRpcPeer build() {
            return new JsonRpcPeer(this);
        }

        private Builder add(Map<String, Routes.Handler> handlers, String method, Routes.Handler handler) {
            if (handlers.putIfAbsent(Objects.requireNonNull(method, "method"), handler) != null) {
                throw new IllegalArgumentException(method + " has a handler already");
            }
            return this;
        }
    }
}
