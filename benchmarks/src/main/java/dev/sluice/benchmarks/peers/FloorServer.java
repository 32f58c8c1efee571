package dev.sluice.benchmarks.peers;

import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/**
 * The least that an echo server on Jackson can do: one thread, one parse and one write a line, one flush a read. It has
 * no limits, no checks and no concurrency.
 */
public final class FloorServer {

    private static final JsonMapper MAPPER = new JsonMapper();
    private static final int BUFFER_BYTES = 1 << 16;

    private FloorServer() {}

    public static void main(String[] args) throws IOException {
        InputStream in = new FileInputStream(FileDescriptor.in);
        OutputStream out = new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), BUFFER_BYTES);
        byte[] buffer = new byte[BUFFER_BYTES];
        int kept = 0;
        for (int count; (count = in.read(buffer, kept, Math.min(BUFFER_BYTES, buffer.length - kept))) > 0; ) {
            int end = kept + count;
            int start = 0;
            for (int at = newline(buffer, kept, end); at < end; at = newline(buffer, start, end)) {
                byte[] reply = replyTo(buffer, start, at - start);
                if (reply != null) {
                    out.write(reply);
                    out.write('\n');
                }
                start = at + 1;
            }
            out.flush();
            kept = end - start;
            if (start > 0) {
                System.arraycopy(buffer, start, buffer, 0, kept);
            } else if (kept == buffer.length) {
                buffer = Arrays.copyOf(buffer, 2 * kept);
            }
        }
    }

    private static int newline(byte[] bytes, int from, int to) {
        int at = from;
        while (at < to && bytes[at] != '\n') {
            at++;
        }
        return at;
    }

    /** Returns null for a notification. */
    static byte @Nullable [] replyTo(byte[] bytes, int start, int length) {
        JsonNode request = MAPPER.readTree(bytes, start, length);
        JsonNode id = request.get("id");
        if (id == null) {
            return null;
        }
        JsonNode params = request.path("params");
        ObjectNode reply = MAPPER.createObjectNode().put("jsonrpc", "2.0").set("id", id);
        ObjectNode result = reply.putObject("result");
        if (request.path("method").asString("").equals("initialize")) {
            result.set("protocolVersion", params.path("protocolVersion"));
            result.putObject("capabilities").putObject("tools");
            result.putObject("serverInfo").put("name", "floor").put("version", "1");
        } else {
            JsonNode text = params.path("arguments").path("text");
            result.putArray("content").addObject().put("type", "text").set("text", text);
        }
        return MAPPER.writeValueAsBytes(reply);
    }
}
