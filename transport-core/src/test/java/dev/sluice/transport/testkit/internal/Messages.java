package dev.sluice.transport.testkit.internal;

import dev.sluice.transport.JsonLines;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Messages for tests. */
public final class Messages {

    private Messages() {}

    /** Parses an object in which single quotes stand for double ones. */
    public static ObjectNode json(String text) {
        return (ObjectNode) JsonLines.decode(StandardCharsets.UTF_8.encode(text.replace('\'', '"')));
    }

    public static ObjectNode request(int id, String method) {
        return json("{'jsonrpc':'2.0'}").put("id", id).put("method", method);
    }

    /** A notification that carries a number. */
    public static ObjectNode note(int number) {
        return json("{'jsonrpc':'2.0','method':'note'}").put("n", number);
    }

    public static List<JsonNode> notes(int count) {
        return IntStream.range(0, count).<JsonNode>mapToObj(Messages::note).toList();
    }

    /** The message, padded so that its line has this many bytes before the newline. */
    public static ObjectNode padded(ObjectNode message, int bytes) {
        int bare = JsonLines.encode(message.put("pad", "")).remaining() - 1;
        return message.put("pad", "x".repeat(bytes - bare));
    }
}
