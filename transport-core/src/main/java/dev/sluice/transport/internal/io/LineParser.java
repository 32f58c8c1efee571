package dev.sluice.transport.internal.io;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import tools.jackson.databind.JsonNode;

/** How one side reads the lines of the other: a server strictly, and a client with tolerance. */
interface LineParser {

    /** Applies the max-line-bytes operator. */
    Flux<ByteBuffer> split(Flux<ByteBuffer> chunks);

    /** Returns null for a line that is skipped. */
    @Nullable
    JsonNode parse(ByteBuffer line);

    /** Called before a message is queued. */
    default void sending(JsonNode message) {}

    /** Called if the queue has refused that message. */
    default void refused(JsonNode message) {}

    /** Whether a client has had a JSON-RPC message from its server. */
    default boolean sawMessage() {
        return false;
    }

    /** Called at the close. */
    void finish();
}
