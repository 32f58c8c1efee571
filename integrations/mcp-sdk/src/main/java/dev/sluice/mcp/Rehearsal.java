package dev.sluice.mcp;

import dev.sluice.transport.JsonLines;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.spec.McpSchema.InitializeRequest;
import io.modelcontextprotocol.spec.McpSchema.InitializeResult;
import io.modelcontextprotocol.spec.McpSchema.ServerCapabilities;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/**
 * Maps a made-up handshake on another core while the SDK is still building its server. A mapper's first use of a type
 * is slow, and the first reply would wait for it.
 */
final class Rehearsal implements Runnable {

    private static final String PARAMS =
            "{\"protocolVersion\":\"1\",\"capabilities\":{},\"clientInfo\":{\"name\":\"a\",\"version\":\"1\"}}";

    private final SdkJson json;

    Rehearsal(McpJsonMapper mapper) {
        this.json = new SdkJson(mapper);
    }

    void start() {
        Thread thread = new Thread(this, "sluice-rehearsal");
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    public void run() {
        try {
            handshake();
        } catch (RuntimeException | LinkageError ignored) {
            // Only time is lost. A mapper that cannot do this fails the real request too, and that is reported.
        }
    }

    ByteBuffer handshake() {
        Object params = json.value(JsonLines.decode(StandardCharsets.UTF_8.encode(PARAMS)));
        InitializeRequest request = json.mapper().convertValue(params, InitializeRequest.class);
        ServerCapabilities capabilities =
                ServerCapabilities.builder().tools(true).build();
        return JsonLines.encode(json.tree(
                new InitializeResult(request.protocolVersion(), capabilities, request.clientInfo(), null, null)));
    }
}
