package dev.sluice.bridge.internal.sessions;

import java.nio.ByteBuffer;
import tools.jackson.databind.JsonNode;

/** An open HTTP response of a session: a GET stream, or a POST that waits for the response to its request. */
public interface ClientStream {

    /** The missing node for a GET stream. */
    JsonNode requestId();

    /** Whether the client is still there, and takes an event stream. */
    boolean takesEvents();

    /**
     * Sends one line as an event, without changing the buffer. Returns false if the stream has lost its client. Progress
     * is skipped for a client that is far behind.
     */
    boolean offer(ByteBuffer line, boolean isProgress);

    /** The client has cancelled the request, with these parameters. It gets no response. */
    void cancel(JsonNode params);

    /** The session has ended. A request that still runs is cancelled and answered with an error. */
    void end();
}
