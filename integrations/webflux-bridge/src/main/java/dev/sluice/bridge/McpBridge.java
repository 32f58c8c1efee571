package dev.sluice.bridge;

import dev.sluice.transport.JsonLines;
import dev.sluice.transport.stdio.client.StdioClientTransport;
import dev.sluice.transport.stdio.client.SupervisableTransport;
import java.security.Principal;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.SmartLifecycle;
import org.springframework.web.reactive.function.server.RequestPredicates;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.RouterFunctions;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Mono;

/**
 * Serves a stdio MCP server over Streamable HTTP, as a route of a WebFlux app.
 *
 * <p>A client of a revision up to 2025-11-25 gets a session with a child process of its own. Clients of 2026-07-28
 * share one supervised child, which sees them all as one user. Children are launched on demand and closed when idle.
 *
 * <p>As a bean, the bridge closes when the app stops, ahead of the web server's graceful shutdown, which would otherwise
 * wait for streams that never end. Elsewhere, call {@link #close()} before stopping the web server.
 */
public final class McpBridge implements SmartLifecycle {

    private final Function<Optional<Principal>, ? extends SupervisableTransport> factory;
    private final Options options;
    private volatile Endpoint endpoint;

    private McpBridge(Function<Optional<Principal>, ? extends SupervisableTransport> factory, Options options) {
        this.factory = factory;
        this.options = options;
        this.endpoint = new Endpoint(factory, options);
    }

    /**
     * Begins a bridge that launches a command, with the default environment of {@link StdioClientTransport}.
     *
     * @param command the program and its arguments, which no shell reads
     * @return a builder with the default options
     */
    public static Builder builder(List<String> command) {
        List<String> argv = List.copyOf(command);
        // Has the command checked now, not at the first request.
        StdioClientTransport.builder(argv);
        return new Builder(options -> principal -> StdioClientTransport.builder(argv)
                .maxLineBytes(Math.max(options.maxBodyBytes(), JsonLines.DEFAULT_MAX_LINE_BYTES))
                .logger(options.logger())
                .closeOnShutdown(false)
                .build());
    }

    /**
     * Begins a bridge that gets each child from a factory, on a thread that may block. The factory is given the
     * principal that opens the session: none for an anonymous session and for the {@linkplain Builder#sharedChild
     * shared child}.
     *
     * @param factory returns a new transport that is not started. Build that with {@code closeOnShutdown(false)}, or a
     *     SIGTERM closes it while its calls are still running.
     * @return a builder with the default options
     */
    public static Builder builder(Function<Optional<Principal>, ? extends SupervisableTransport> factory) {
        Objects.requireNonNull(factory, "factory");
        return new Builder(options -> factory);
    }

    /**
     * Makes the MCP endpoint.
     *
     * @param path where it is, such as {@code /mcp}
     * @return a route that takes every HTTP method at that path
     */
    public RouterFunction<ServerResponse> route(String path) {
        return RouterFunctions.route(RequestPredicates.path(path), request -> endpoint.handle(request));
    }

    /**
     * Ends the GET and listen streams, lets running calls finish, and closes every child. New requests get 503.
     *
     * @return completes when the last child is gone; it never fails, and a cancel does not stop the close
     */
    public Mono<Void> close() {
        return Mono.defer(() -> endpoint.close());
    }

    /** Opens a closed bridge again, with no sessions. A new bridge is open already. */
    @Override
    public synchronized void start() {
        if (endpoint.isClosing()) {
            endpoint = new Endpoint(factory, options);
        }
    }

    /** Runs {@link #close()} and blocks until it is done. */
    @Override
    public void stop() {
        close().block();
    }

    /** Runs {@link #close()}, and then {@code callback}. */
    @Override
    public void stop(Runnable callback) {
        close().doOnTerminate(callback).subscribe();
    }

    /** Returns false once a close has begun. */
    @Override
    public boolean isRunning() {
        return !endpoint.isClosing();
    }

    /** The options of a bridge. Each has a default. */
    public static final class Builder {

        private final Function<Options, Function<Optional<Principal>, ? extends SupervisableTransport>> factory;
        private AllowList allowedHosts = AllowList.LOOPBACK_HOSTS;
        private AllowList allowedOrigins = AllowList.LOOPBACK_ORIGINS;
        private int maxBodyBytes = JsonLines.DEFAULT_MAX_LINE_BYTES;
        private int maxChildren = 100;
        private int maxOpenRequests = 4096;
        private int maxStreamBufferBytes = 8 * 1024 * 1024;
        private Duration idleTimeout = Duration.ofMinutes(15);
        private Duration keepAliveInterval = Duration.ofSeconds(15);
        private Duration probeTimeout = Duration.ofSeconds(20);
        private Duration drainTimeout = Duration.ofSeconds(20);
        private boolean sharedChild = true;
        private Logger logger = LoggerFactory.getLogger(McpBridge.class);

        private Builder(Function<Options, Function<Optional<Principal>, ? extends SupervisableTransport>> factory) {
            this.factory = factory;
        }

        /**
         * Sets the values that {@code Host} may have, in place of localhost, 127.0.0.1 and [::1]. Any other gets 403.
         *
         * @param hosts each a name or address, which allows any port, or {@code name:port}, or {@code *}
         * @return this builder
         */
        public Builder allowedHosts(Collection<String> hosts) {
            this.allowedHosts = AllowList.hosts(hosts);
            return this;
        }

        /**
         * Sets the values that {@code Origin} may have, in place of the default hosts on any port. Any other gets 403.
         *
         * @param origins each like {@code https://app.example.com}, {@code http://localhost:*} or {@code *}
         * @return this builder
         */
        public Builder allowedOrigins(Collection<String> origins) {
            this.allowedOrigins = AllowList.origins(origins);
            return this;
        }

        /**
         * Sets the limit on a request's body, and on the line made of it. More gets 413.
         *
         * @param bytes 4 MiB by default
         * @return this builder
         */
        public Builder maxBodyBytes(int bytes) {
            this.maxBodyBytes = Options.positive(bytes, "maxBodyBytes");
            return this;
        }

        /**
         * Sets how many children may run, the shared one included. One more gets 503.
         *
         * @param children 100 by default
         * @return this builder
         */
        public Builder maxChildren(int children) {
            this.maxChildren = Options.positive(children, "maxChildren");
            return this;
        }

        /**
         * Sets how many calls and streams one child may have open. One more gets 503.
         *
         * @param requests 4,096 by default
         * @return this builder
         */
        public Builder maxOpenRequests(int requests) {
            this.maxOpenRequests = Options.positive(requests, "maxOpenRequests");
            return this;
        }

        /**
         * Sets how far a client may fall behind on an event stream before that is closed.
         *
         * @param bytes 8 MiB by default
         * @return this builder
         */
        public Builder maxStreamBufferBytes(int bytes) {
            this.maxStreamBufferBytes = Options.positive(bytes, "maxStreamBufferBytes");
            return this;
        }

        /**
         * Sets how long a child may go unused before it is closed, with its session.
         *
         * @param timeout 15 minutes by default; a request whose client waits is use, and a silent GET stream is not
         * @return this builder
         */
        public Builder idleTimeout(Duration timeout) {
            this.idleTimeout = Options.positive(timeout, "idleTimeout");
            return this;
        }

        /**
         * Sets after how much silence a stream gets a comment, so that proxies keep it.
         *
         * @param interval 15 seconds by default
         * @return this builder
         */
        public Builder keepAliveInterval(Duration interval) {
            this.keepAliveInterval = Options.positive(interval, "keepAliveInterval");
            return this;
        }

        /**
         * Sets how long the bridge waits for its own {@code server/discover} and {@code tools/list}. A child that takes
         * longer to start and answer the first is held to be older than 2026-07-28.
         *
         * @param timeout 20 seconds by default
         * @return this builder
         */
        public Builder probeTimeout(Duration timeout) {
            this.probeTimeout = Options.positive(timeout, "probeTimeout");
            return this;
        }

        /**
         * Sets how long a close waits for running calls.
         *
         * @param timeout 20 seconds by default; zero is allowed
         * @return this builder
         */
        public Builder drainTimeout(Duration timeout) {
            this.drainTimeout = timeout.isZero() ? timeout : Options.positive(timeout, "drainTimeout");
            return this;
        }

        /**
         * Sets whether clients of 2026-07-28 are served, by one child for all. If not, they are told to fall back to
         * {@code initialize}, so that no two users meet in one process.
         *
         * @param enabled true by default
         * @return this builder
         */
        public Builder sharedChild(boolean enabled) {
            this.sharedChild = enabled;
            return this;
        }

        /**
         * Sets where the bridge logs.
         *
         * @param logger by default that of {@link McpBridge}
         * @return this builder
         */
        public Builder logger(Logger logger) {
            this.logger = Objects.requireNonNull(logger, "logger");
            return this;
        }

        /** {@return an open bridge, which launches nothing until a client needs it} */
        public McpBridge build() {
            return build(System::nanoTime);
        }

        /** With a clock of its own, a test decides when time passes. */
        McpBridge build(LongSupplier nanoTime) {
            Options options = new Options(
                    allowedHosts,
                    allowedOrigins,
                    maxBodyBytes,
                    maxChildren,
                    maxOpenRequests,
                    maxStreamBufferBytes,
                    idleTimeout,
                    keepAliveInterval,
                    probeTimeout,
                    drainTimeout,
                    sharedChild,
                    logger,
                    nanoTime);
            return new McpBridge(factory.apply(options), options);
        }
    }
}
