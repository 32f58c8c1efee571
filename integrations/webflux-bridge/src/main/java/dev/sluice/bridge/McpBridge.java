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
     * Returns a builder of a bridge that launches {@code command}, an argument list that no shell reads, with the
     * default environment of {@link StdioClientTransport}.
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
     * Returns a builder of a bridge that gets each child from {@code factory}, on a thread that may block.
     *
     * <p>The factory is given the principal that opens the session. It is given none for an anonymous session and for
     * the {@linkplain Builder#sharedChild shared child}. It returns a new transport that is not started. Build that
     * with {@code closeOnShutdown(false)}, or a SIGTERM closes it while its calls are still running.
     */
    public static Builder builder(Function<Optional<Principal>, ? extends SupervisableTransport> factory) {
        Objects.requireNonNull(factory, "factory");
        return new Builder(options -> factory);
    }

    /** Returns the MCP endpoint at {@code path}, such as {@code /mcp}. It takes every HTTP method there. */
    public RouterFunction<ServerResponse> route(String path) {
        return RouterFunctions.route(RequestPredicates.path(path), request -> endpoint.handle(request));
    }

    /**
     * Ends the GET and listen streams, lets running calls finish, and closes every child. New requests get 503
     * meanwhile. The result completes when the last child is gone. It never fails, and a cancel does not stop the close.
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

        private static final Duration MIN_TIME = Duration.ofMillis(1);
        private static final Duration MAX_TIME = Duration.ofDays(36_500);

        private final Function<Options, Function<Optional<Principal>, ? extends SupervisableTransport>> factory;
        private AllowList allowedHosts = AllowList.hosts(List.of("localhost", "127.0.0.1", "[::1]"));
        private AllowList allowedOrigins = AllowList.origins(List.of(
                "http://localhost:*",
                "http://127.0.0.1:*",
                "http://[::1]:*",
                "https://localhost:*",
                "https://127.0.0.1:*",
                "https://[::1]:*"));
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
         * Sets the values that {@code Host} may have; any other gets 403. An entry is a name or address, which allows
         * any port, or {@code name:port}, or {@code *}. They replace the default: localhost, 127.0.0.1 and [::1].
         */
        public Builder allowedHosts(Collection<String> hosts) {
            this.allowedHosts = AllowList.hosts(hosts);
            return this;
        }

        /**
         * Sets the values that {@code Origin} may have, if it is sent; any other gets 403. An entry is like {@code
         * https://app.example.com}, {@code http://localhost:*} or {@code *}. They replace the default: the three
         * default hosts, on any port.
         */
        public Builder allowedOrigins(Collection<String> origins) {
            this.allowedOrigins = AllowList.origins(origins);
            return this;
        }

        /** Sets the limit on a request's body, and on the line made of it; more gets 413. The default is 4 MiB. */
        public Builder maxBodyBytes(int bytes) {
            this.maxBodyBytes = positive(bytes, "maxBodyBytes");
            return this;
        }

        /** Sets how many children may run, the shared one included; one more gets 503. The default is 100. */
        public Builder maxChildren(int children) {
            this.maxChildren = positive(children, "maxChildren");
            return this;
        }

        /** Sets how many calls and streams one child may have open; one more gets 503. The default is 4,096. */
        public Builder maxOpenRequests(int requests) {
            this.maxOpenRequests = positive(requests, "maxOpenRequests");
            return this;
        }

        /** Sets how far a client may fall behind on an event stream before that is closed. The default is 8 MiB. */
        public Builder maxStreamBufferBytes(int bytes) {
            this.maxStreamBufferBytes = positive(bytes, "maxStreamBufferBytes");
            return this;
        }

        /**
         * Sets how long a child may go unused before it is closed, with its session. A request whose client is waiting
         * is use; a silent GET stream is not. The default is 15 minutes.
         */
        public Builder idleTimeout(Duration timeout) {
            this.idleTimeout = positive(timeout, "idleTimeout");
            return this;
        }

        /** Sets after how much silence a stream gets a comment, so that proxies keep it. The default is 15 seconds. */
        public Builder keepAliveInterval(Duration interval) {
            this.keepAliveInterval = positive(interval, "keepAliveInterval");
            return this;
        }

        /**
         * Sets how long the bridge waits for its own {@code server/discover} and {@code tools/list}. A child that takes
         * longer to start and answer the first is held to be older than 2026-07-28. The default is 20 seconds.
         */
        public Builder probeTimeout(Duration timeout) {
            this.probeTimeout = positive(timeout, "probeTimeout");
            return this;
        }

        /** Sets how long a close waits for running calls; zero is allowed. The default is 20 seconds. */
        public Builder drainTimeout(Duration timeout) {
            this.drainTimeout = timeout.isZero() ? timeout : positive(timeout, "drainTimeout");
            return this;
        }

        /**
         * Sets whether clients of 2026-07-28 are served, by one child for all. If not, they are told to fall back to
         * {@code initialize}, so that no two users meet in one process. The default is true.
         */
        public Builder sharedChild(boolean enabled) {
            this.sharedChild = enabled;
            return this;
        }

        /** Sets the logger. The default is that of {@link McpBridge}. */
        public Builder logger(Logger logger) {
            this.logger = Objects.requireNonNull(logger, "logger");
            return this;
        }

        /** Returns an open bridge. It launches nothing until a client needs it. */
        public McpBridge build() {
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
                    logger);
            return new McpBridge(factory.apply(options), options);
        }

        private static int positive(int value, String option) {
            if (value <= 0) {
                throw new IllegalArgumentException(option + " must be positive, not " + value);
            }
            return value;
        }

        /** A time that stands for "never" is cut to one that can be counted in nanoseconds. */
        private static Duration positive(Duration value, String option) {
            if (value.compareTo(MIN_TIME) < 0) {
                throw new IllegalArgumentException(option + " must be at least 1 ms, not " + value);
            }
            return value.compareTo(MAX_TIME) > 0 ? MAX_TIME : value;
        }
    }
}
