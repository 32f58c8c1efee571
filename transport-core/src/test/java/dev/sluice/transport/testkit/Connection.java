package dev.sluice.transport.testkit;

import dev.sluice.transport.Transport;
import java.io.IOException;
import tools.jackson.databind.JsonNode;

/** A transport under test, and its far end, which the test plays. The far end reads only when it is asked to. */
public interface Connection {

    /** The transport, not yet started. */
    Transport transport();

    /** Waits until the far end is up. Called once the transport has started. */
    default void awaitFarEnd() throws IOException {}

    /** Writes a message to the transport. This may block while the transport does not read. */
    void write(JsonNode message) throws IOException;

    /** Waits for the next message from the transport, and returns null at the end of its output. */
    JsonNode read() throws IOException;

    /** Closes the far end in both directions. It may be called again. */
    void leave() throws IOException;
}
