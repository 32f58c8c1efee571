package dev.sluice.transport.testkit;

import dev.sluice.transport.JsonLines;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import tools.jackson.databind.JsonNode;

/** A {@link Connection} whose far end is two plain streams. Call {@link #attach} before a test reads or writes. */
public abstract class StreamConnection implements Connection {

    private BufferedReader in;
    private OutputStream out;

    protected final void attach(InputStream fromTransport, OutputStream toTransport) {
        in = new BufferedReader(new InputStreamReader(fromTransport, StandardCharsets.UTF_8));
        out = toTransport;
    }

    @Override
    public final void write(JsonNode message) throws IOException {
        ByteBuffer line = JsonLines.encode(message);
        out.write(line.array(), 0, line.limit());
        out.flush();
    }

    @Override
    public final JsonNode read() throws IOException {
        String line = in.readLine();
        return line == null ? null : JsonLines.decode(StandardCharsets.UTF_8.encode(line));
    }
}
