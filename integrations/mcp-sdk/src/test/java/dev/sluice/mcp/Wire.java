package dev.sluice.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.JsonLines;
import dev.sluice.transport.Transport;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** The far end of a transport over real pipes, which a test drives line by line. Its JSON has ' in place of ". */
final class Wire implements AutoCloseable {

    static final Duration PATIENCE = Duration.ofSeconds(60);

    final Transport transport;
    private final OutputStream out;
    private final BufferedReader in;

    Wire() {
        try {
            Pipe inbound = Pipe.open();
            Pipe outbound = Pipe.open();
            out = Channels.newOutputStream(inbound.sink());
            in = new BufferedReader(Channels.newReader(outbound.source(), UTF_8));
            // A close that waits for this drain timeout fails its test.
            transport = SdkStdio.server()
                    .stdin(Channels.newInputStream(inbound.source()))
                    .stdout(Channels.newOutputStream(outbound.sink()))
                    .drainTimeout(Duration.ofHours(1))
                    .closeOnShutdown(false)
                    .build();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static JsonNode json(String text) {
        return JsonLines.decode(ByteBuffer.wrap(text.replace('\'', '"').getBytes(UTF_8)));
    }

    static String text(JsonNode response) {
        assertThat(response.has("result")).as("a result in %s", response).isTrue();
        return response.at("/result/content/0/text").stringValue();
    }

    /** Sends a message with these members, and {@code jsonrpc}. */
    void send(String members, Object... arguments) throws IOException {
        String line = "{'jsonrpc':'2.0'," + members.formatted(arguments) + "}\n";
        out.write(line.replace('\'', '"').getBytes(UTF_8));
    }

    void cancel(Object id) throws IOException {
        send("'method':'notifications/cancelled','params':{'requestId':%s}", id);
    }

    JsonNode next() throws IOException {
        String line = in.readLine();
        assertThat(line).as("another line").isNotNull();
        return JsonLines.decode(ByteBuffer.wrap(line.getBytes(UTF_8)));
    }

    void endInput() throws IOException {
        out.close();
    }

    /** Ends the input, and returns all that the transport writes until it closes. */
    List<JsonNode> rest() throws IOException {
        endInput();
        List<JsonNode> rest = new ArrayList<>();
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            rest.add(JsonLines.decode(ByteBuffer.wrap(line.getBytes(UTF_8))));
        }
        return rest;
    }

    @Override
    public void close() throws IOException {
        out.close();
        in.close();
        transport.close().block(PATIENCE);
    }
}
