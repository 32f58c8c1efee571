package dev.sluice.spring;

import dev.sluice.bridge.Isolation;
import dev.sluice.spring.ChildProperties.EnvironmentMode;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.util.unit.DataSize;

/**
 * The options of one stdio server that is served over Streamable HTTP, or of all.
 *
 * @param command Program to launch. No shell reads it.
 * @param args Its arguments.
 * @param path Where the endpoint is. By default, /mcp/ and then the server's name.
 * @param env Variables to add to a child's environment.
 * @param optional Whether the app stays healthy while the server cannot be launched.
 * @param fillArgs Whether a placeholder with no env: prefix in the args of the mcpServers file is filled from Spring's environment.
 * @param environment Which of the app's environment variables a child gets.
 * @param passEnv Names of the app's environment variables that a child gets in any case.
 * @param workingDirectory Where a child runs. By default, where the app does.
 * @param maxLineBytes Length at which a line from a child is too long. If it is not set, it is at least max-body-bytes.
 * @param skipLongLines Whether a line that is too long fails only its call. If not, it ends the child.
 * @param maxStderrLineBytes Where each line of a child's stderr is cut, and logged in ASCII. By default, whole lines are
 *     logged.
 * @param exitGrace How long a close lets a child run before SIGTERM, and then again before SIGKILL.
 * @param hangTimeout How long a child that owes an answer may be silent before it is ended. By default, for ever.
 * @param isolation Which clients meet in one child.
 * @param sharedChild Whether clients of revision 2026-07-28 are served.
 * @param showTools The only tools that clients can list and call. By default, all.
 * @param hideTools Tools that clients can neither list nor call.
 * @param allowedHosts Values that the Host header may have. By default, loopback names.
 * @param allowedOrigins Values that the Origin header may have. By default, loopback names.
 * @param maxBodyBytes Limit on a request's body.
 * @param maxChildren How many children may run.
 * @param warmChildren How many spare children are kept launched.
 * @param maxSessions How many sessions may be open.
 * @param maxSessionsPerPrincipal How many sessions one authenticated user may have open. By default, any number.
 * @param maxOpenRequests How many calls and streams one child may have open.
 * @param maxStreamBufferBytes How far a client may fall behind on an event stream.
 * @param maxBufferedBytes How much one bridge may hold for all of its clients. By default, a quarter of the heap.
 * @param requestTimeout How long a call may go with no answer and no progress. By default, for ever.
 * @param idleTimeout How long a child or a session may go unused.
 * @param abandonedAfter How long a session must have had no open stream or call before a full bridge ends it.
 * @param keepAliveInterval Silence after which a stream gets a comment.
 * @param probeTimeout How long the bridge waits for the answers to its own requests.
 * @param drainTimeout How long a stop waits for running calls.
 */
record BridgeProperties(
        @Nullable String command,
        @Nullable List<String> args,
        @Nullable String path,
        @Nullable Map<String, String> env,
        @Nullable Boolean optional,
        @Nullable Boolean fillArgs,
        @Nullable EnvironmentMode environment,
        @Nullable List<String> passEnv,
        @Nullable String workingDirectory,
        @Nullable DataSize maxLineBytes,
        @Nullable Boolean skipLongLines,
        @Nullable DataSize maxStderrLineBytes,
        @Nullable Duration exitGrace,
        @Nullable Duration hangTimeout,
        @Nullable Isolation isolation,
        @Nullable Boolean sharedChild,
        @Nullable List<String> showTools,
        @Nullable List<String> hideTools,
        @Nullable List<String> allowedHosts,
        @Nullable List<String> allowedOrigins,
        @Nullable DataSize maxBodyBytes,
        @Nullable Integer maxChildren,
        @Nullable Integer warmChildren,
        @Nullable Integer maxSessions,
        @Nullable Integer maxSessionsPerPrincipal,
        @Nullable Integer maxOpenRequests,
        @Nullable DataSize maxStreamBufferBytes,
        @Nullable DataSize maxBufferedBytes,
        @Nullable Duration requestTimeout,
        @Nullable Duration idleTimeout,
        @Nullable Duration abandonedAfter,
        @Nullable Duration keepAliveInterval,
        @Nullable Duration probeTimeout,
        @Nullable Duration drainTimeout)
        implements ChildProperties {

    /** Arguments and variables may be secrets. */
    @Override
    public String toString() {
        return "BridgeProperties[command=" + command + "]";
    }
}
