package dev.sluice.spring;

import dev.sluice.transport.TransportException;
import io.modelcontextprotocol.client.McpAsyncClient;
import io.modelcontextprotocol.client.McpSyncClient;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeoutException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Initializes the client of one connection: at startup, and for an optional one again until its server appears. */
final class ConnectionStart {

    private static final Logger log = LoggerFactory.getLogger(ConnectionStart.class);
    private static final Duration FIRST_PAUSE = Duration.ofSeconds(1);
    private static final Duration MAX_PAUSE = Duration.ofMinutes(1);

    private final Connection connection;
    private final Object client;
    private final Runnable onLateJoin;

    ConnectionStart(Connection connection, Object client, Runnable onLateJoin) {
        this.connection = connection;
        this.client = client;
        this.onLateJoin = onLateJoin;
    }

    /** Initializes a sync or an async client, and blocks until that is done. */
    static void initialize(Object client) {
        if (client instanceof McpSyncClient sync) {
            sync.initialize();
        } else {
            ((McpAsyncClient) client).initialize().block();
        }
    }

    /** Returns whether the connection serves now. Throws if it does not, and the app needs it. */
    boolean run() {
        try {
            handshake();
            return true;
        } catch (RuntimeException failure) {
            String reason = startFailure(failure);
            Mono<Void> childGone = connection.giveUp(reason);
            String problem = "The MCP connection " + JsonFile.quote(connection.name()) + " could not start: " + reason;
            if (!connection.policy().optional()) {
                throw new SetupException(problem, remedy(reason), failure);
            }
            if (connection.policy().keepTrying()) {
                log.warn("{}. It is optional, so the app goes on without it until it can start", problem);
                tryAgain(childGone, FIRST_PAUSE);
            } else {
                log.warn("{}. It is optional, so the app goes on without it", problem);
            }
            return false;
        }
    }

    /**
     * The SDK may give up before the connection's own timeout. It is then sent to wait for the same answer again. If
     * the launch fails just between two waits, the SDK makes another, which must not start the time anew.
     */
    private void handshake() {
        if (initializesInTime()) {
            return;
        }
        FirstHandshake awaited = connection.handshake();
        while (!awaited.isAnswered()) {
            awaited.throwIfFailed();
            if (initializesInTime()) {
                return;
            }
        }
        initialize(client);
    }

    private boolean initializesInTime() {
        try {
            initialize(client);
            return true;
        } catch (RuntimeException failure) {
            if (cause(failure) instanceof TimeoutException) {
                return false;
            }
            throw failure;
        }
    }

    private void tryAgain(Mono<Void> childGone, Duration pause) {
        childGone
                .then(Mono.delay(pause))
                .takeUntilOther(connection.onClose())
                .publishOn(Schedulers.boundedElastic())
                .subscribe(due -> attempt(pause));
    }

    private void attempt(Duration lastPause) {
        String name = JsonFile.quote(connection.name());
        try {
            handshake();
        } catch (RuntimeException failure) {
            String reason = startFailure(failure);
            log.debug("The MCP connection {} still cannot start: {}", name, reason);
            tryAgain(connection.giveUp(reason), Collections.min(List.of(lastPause.multipliedBy(2), MAX_PAUSE)));
            return;
        }
        log.info("The MCP connection {} has started, and joins the app's clients", name);
        onLateJoin.run();
    }

    private String remedy(String reason) {
        Section own = ServersFile.Use.CONNECTIONS.section(connection.name());
        String passEnv =
                reason.contains("passEnv") ? "The property for passEnv is " + own.property("pass-env") + ". " : "";
        return passEnv + "Correct that, or set " + own.property("optional") + "=true to start without it.";
    }

    /** An error of the server's or of the SDK's does not say what it answers. */
    private static String startFailure(Throwable failure) {
        return (cause(failure) instanceof TransportException ? "" : "The handshake failed: ") + reason(failure);
    }

    static String reason(Throwable failure) {
        Throwable cause = cause(failure);
        if (cause instanceof TimeoutException) {
            return "It did not answer in time";
        }
        // Sluice's messages are escaped already, and give a line to each line of stderr.
        String message = String.valueOf(cause.getMessage());
        return cause instanceof TransportException ? message : message.replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]", " ");
    }

    /** The SDK wraps the cause in exceptions that say only that it failed. */
    private static Throwable cause(Throwable failure) {
        Throwable cause = failure;
        while (!(cause instanceof TransportException) && cause.getCause() != null) {
            cause = cause.getCause();
        }
        return cause;
    }
}
