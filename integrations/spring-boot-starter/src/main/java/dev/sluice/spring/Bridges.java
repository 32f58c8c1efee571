package dev.sluice.spring;

import dev.sluice.bridge.McpBridge;
import dev.sluice.transport.JsonLines;
import dev.sluice.transport.stdio.client.StdioClientTransport;
import java.util.LinkedHashMap;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.SmartLifecycle;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Mono;

/** The bridges that properties describe. They stop together, in the phase in which a bridge that is a bean would. */
final class Bridges implements SmartLifecycle {

    private final Map<String, McpBridge> byPath = new LinkedHashMap<>();

    Bridges(Map<String, BridgeProperties> servers) {
        servers.forEach((name, server) -> {
            Section section = Section.entry("sluice.bridge.servers", name);
            String path = server.path() == null ? "/mcp/" + name : server.path();
            // WebFlux would read a brace or a star as a pattern, which could hide another bridge.
            if (!path.matches("/|(/[\\p{L}\\p{N}._~@-]+)+/?")) {
                throw new SetupException(
                        section.prefix() + " has the path " + JsonFile.quote(path),
                        "Set " + section.property("path") + " to a plain path that starts with a slash, such as /mcp.");
            }
            if (byPath.putIfAbsent(path, bridge(name, server, section)) != null) {
                throw new SetupException(
                        section.prefix() + " has the path " + path + ", and so does another server",
                        "Give each server a path of its own.");
            }
        });
    }

    RouterFunction<ServerResponse> routes() {
        return byPath.entrySet().stream()
                .map(mount -> mount.getValue().route(mount.getKey()))
                .reduce(RouterFunction::and)
                .orElse(request -> Mono.empty());
    }

    @Override
    public void start() {
        byPath.values().forEach(McpBridge::start);
    }

    @Override
    public void stop() {
        closeAll().block();
    }

    @Override
    public void stop(Runnable callback) {
        closeAll().doOnTerminate(callback).subscribe();
    }

    @Override
    public boolean isRunning() {
        return byPath.values().stream().anyMatch(McpBridge::isRunning);
    }

    private Mono<Void> closeAll() {
        return Mono.when(byPath.values().stream().map(McpBridge::close).toList());
    }

    private static McpBridge bridge(String name, BridgeProperties server, Section section) {
        Logger log = LoggerFactory.getLogger("dev.sluice.bridge." + name);
        StdioClientTransport.Builder child = new Command(
                        section.prefix(), server.command(), server.args(), server.env())
                .builder()
                .logger(log);
        McpBridge.Builder bridge = McpBridge.builder(principal -> child.build()).logger(log);
        section.setBytes("max-body-bytes", server.maxBodyBytes(), bytes -> {
            bridge.maxBodyBytes(bytes);
            child.maxLineBytes(Math.max(bytes, JsonLines.DEFAULT_MAX_LINE_BYTES));
        });
        server.applyTo(child, section);
        section.set("allowed-hosts", server.allowedHosts(), bridge::allowedHosts);
        section.set("allowed-origins", server.allowedOrigins(), bridge::allowedOrigins);
        section.set("max-children", server.maxChildren(), bridge::maxChildren);
        section.set("max-open-requests", server.maxOpenRequests(), bridge::maxOpenRequests);
        section.setBytes("max-stream-buffer-bytes", server.maxStreamBufferBytes(), bridge::maxStreamBufferBytes);
        section.set("idle-timeout", server.idleTimeout(), bridge::idleTimeout);
        section.set("keep-alive-interval", server.keepAliveInterval(), bridge::keepAliveInterval);
        section.set("probe-timeout", server.probeTimeout(), bridge::probeTimeout);
        section.set("drain-timeout", server.drainTimeout(), bridge::drainTimeout);
        section.set("shared-child", server.sharedChild(), bridge::sharedChild);
        return bridge.build();
    }
}
