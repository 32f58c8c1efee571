package dev.sluice.spring;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.util.unit.DataSize;

/**
 * One stdio server that is served over Streamable HTTP.
 *
 * @param command Program to launch. No shell reads it.
 * @param args Its arguments.
 * @param env Variables to add to its environment.
 * @param path Where the endpoint is. By default, /mcp/ and then the server's name.
 * @param environment Which of the app's environment variables a child gets.
 * @param workingDirectory Where a child runs. By default, where the app does.
 * @param maxLineBytes Length at which a line from a child ends it.
 * @param maxStderrLineBytes How much of each line of a child's stderr is logged.
 * @param exitGrace How long a close lets a child run before SIGTERM, and then again before SIGKILL.
 * @param allowedHosts Values that the Host header may have. By default, loopback names.
 * @param allowedOrigins Values that the Origin header may have. By default, loopback names.
 * @param maxBodyBytes Limit on a request's body.
 * @param maxChildren How many children may run.
 * @param maxOpenRequests How many calls and streams one child may have open.
 * @param maxStreamBufferBytes How far a client may fall behind on an event stream.
 * @param idleTimeout How long a child may go unused.
 * @param keepAliveInterval Silence after which a stream gets a comment.
 * @param probeTimeout How long the bridge waits for the answers to its own requests.
 * @param drainTimeout How long a stop waits for running calls.
 * @param sharedChild Whether clients of revision 2026-07-28 are served, by one child for all.
 */
record BridgeProperties(
        @Nullable String command,
        @Nullable List<String> args,
        @Nullable Map<String, String> env,
        @Nullable String path,
        @Nullable EnvironmentMode environment,
        @Nullable String workingDirectory,
        @Nullable DataSize maxLineBytes,
        @Nullable DataSize maxStderrLineBytes,
        @Nullable Duration exitGrace,
        @Nullable List<String> allowedHosts,
        @Nullable List<String> allowedOrigins,
        @Nullable DataSize maxBodyBytes,
        @Nullable Integer maxChildren,
        @Nullable Integer maxOpenRequests,
        @Nullable DataSize maxStreamBufferBytes,
        @Nullable Duration idleTimeout,
        @Nullable Duration keepAliveInterval,
        @Nullable Duration probeTimeout,
        @Nullable Duration drainTimeout,
        @Nullable Boolean sharedChild)
        implements ChildProperties {

    /** Arguments and variables may be secrets. */
    @Override
    public String toString() {
        return "BridgeProperties[command=" + command + "]";
    }
}
