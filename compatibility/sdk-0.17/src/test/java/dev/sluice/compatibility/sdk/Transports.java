package dev.sluice.compatibility.sdk;

import dev.sluice.mcp.SdkStdio;
import dev.sluice.mcp.SluiceClientTransport;
import dev.sluice.mcp.SluiceServerTransportProvider;
import dev.sluice.testing.NodePackages;
import dev.sluice.transport.Transport;
import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.json.McpJsonMapper;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Makes the transports that the SDK's suites ask for, and closes those that a test leaves open. */
final class Transports implements AfterEachCallback {

    static final Duration PATIENCE = Duration.ofSeconds(60);
    static final McpJsonMapper MAPPER = McpJsonMapper.getDefault();

    private final List<Transport> transports = new ArrayList<>();
    private final List<Pipe> pipes = new ArrayList<>();

    /** Returns a client of the release of the reference server that the suites were written for. */
    SluiceClientTransport everything() {
        Path script = NodePackages.install().resolve("node_modules/server-everything-2025/dist/index.js");
        ServerParameters server = ServerParameters.builder("node")
                .args(script.toString(), "stdio")
                .build();
        // This release has timers that outlast its input, so each test would wait out the whole default grace.
        return new SluiceClientTransport(
                track(SdkStdio.client(server).exitGrace(Duration.ofMillis(100)).build()), MAPPER);
    }

    /** Returns a server whose client stays connected and says nothing. */
    SluiceServerTransportProvider idleServer() {
        return new SluiceServerTransportProvider(over(pipe(), OutputStream.nullOutputStream()), MAPPER);
    }

    /** Returns a client and a server at the two ends of a pair of pipes. */
    Linked linked() {
        Pipe toServer = pipe();
        Pipe toClient = pipe();
        return new Linked(
                new SluiceClientTransport(over(toClient, Channels.newOutputStream(toServer.sink())), MAPPER),
                new SluiceServerTransportProvider(over(toServer, Channels.newOutputStream(toClient.sink())), MAPPER));
    }

    @Override
    public void afterEach(ExtensionContext context) throws IOException {
        transports.forEach(transport -> transport.close().block(PATIENCE));
        for (Pipe pipe : pipes) {
            pipe.sink().close();
            pipe.source().close();
        }
    }

    private Transport over(Pipe in, OutputStream out) {
        return track(SdkStdio.server()
                .stdin(Channels.newInputStream(in.source()))
                .stdout(out)
                .build());
    }

    private Transport track(Transport transport) {
        transports.add(transport);
        return transport;
    }

    private Pipe pipe() {
        try {
            Pipe pipe = Pipe.open();
            pipes.add(pipe);
            return pipe;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    record Linked(SluiceClientTransport client, SluiceServerTransportProvider server) {}
}
