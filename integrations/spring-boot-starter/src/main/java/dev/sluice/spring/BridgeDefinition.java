package dev.sluice.spring;

import dev.sluice.bridge.Isolation;
import dev.sluice.bridge.McpBridge;
import dev.sluice.transport.stdio.client.StdioClientTransport;
import java.security.Principal;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.util.unit.DataSize;

/** One bridge as it is configured, from which the real one is built. */
final class BridgeDefinition {

    private static final String PATH_CHARACTERS = "\\p{L}\\p{N}._~@-";

    private final String name;
    private final Command command;
    private final Settings<BridgeProperties> settings;
    private final @Nullable ServerEntry entry;
    private final Section section;
    private final String path;
    private final Logger log;

    /** The entry is that of the {@code mcpServers} file, if the command is from there. */
    BridgeDefinition(String name, Command command, Settings<BridgeProperties> settings, @Nullable ServerEntry entry) {
        this.name = name;
        this.command = command;
        this.settings = settings;
        this.entry = entry;
        this.section = ServersFile.Use.BRIDGES.section(name);
        this.log = LoggerFactory.getLogger("dev.sluice.bridge." + name);
        this.path = settings.get(BridgeProperties::path)
                .orElse("/mcp/" + name.replaceAll("[^/" + PATH_CHARACTERS + "]+", "-"));
        // WebFlux would read a brace or a star as a pattern, which could hide another bridge.
        if (!path.matches("/|(/[" + PATH_CHARACTERS + "]+)+/?")) {
            throw pathRefusal("", "a plain path that starts with a slash, such as /mcp");
        }
    }

    String name() {
        return name;
    }

    /** A bridge answers with and without a slash at the end, so that makes no difference. */
    void checkPathIsNot(String taken) {
        if (path.replaceFirst("/$", "").equals(taken.replaceFirst("/$", ""))) {
            throw pathRefusal(", and so does another server", "a path of its own");
        }
    }

    /** Builds the bridge, which launches its spare children at once. */
    ManagedBridge open(List<SluiceBridgeCustomizer> customizers, Instruments instruments) {
        BridgeHealth health = new BridgeHealth(System::nanoTime);
        // This also has the options checked now, not at the first launch.
        StdioClientTransport.Builder alike = child();
        McpBridge.Builder bridge = customizers.isEmpty()
                ? McpBridge.builder(alike)
                : McpBridge.builder(principal -> customized(customizers, principal, health));
        applyOptions(bridge.logger(log));
        applyToolLists(bridge);
        if (!customizers.isEmpty()) {
            checkNoSpareIsForAUser();
        }
        instruments.interceptors(name).forEach(bridge::interceptor);
        boolean optional = settings.get(BridgeProperties::optional).orElse(false);
        McpBridge built = bridge.build();
        return new ManagedBridge(
                name, path, built, optional, health, instruments.measurements().watchBridge(name, built::status));
    }

    private StdioClientTransport.Builder child() {
        long maxBody = settings.get(BridgeProperties::maxBodyBytes)
                .map(DataSize::toBytes)
                .orElse(0L);
        int maxLine = (int) Math.min(Math.max(maxBody, Command.DEFAULT_MAX_LINE_BYTES), Integer.MAX_VALUE);
        return command.builder(settings, maxLine, log);
    }

    private StdioClientTransport customized(
            List<SluiceBridgeCustomizer> customizers, Optional<Principal> principal, BridgeHealth health) {
        StdioClientTransport.Builder child = child();
        try {
            customizers.forEach(customizer -> customizer.customize(name, principal, child));
        } catch (RuntimeException refusal) {
            health.setLaunchWasCustom(true);
            throw refusal;
        }
        health.setLaunchWasCustom(principal.isPresent());
        return child.build();
    }

    private void applyOptions(McpBridge.Builder bridge) {
        settings.set("isolation", BridgeProperties::isolation, bridge::isolation);
        settings.set("shared-child", BridgeProperties::sharedChild, bridge::sharedChild);
        settings.set("allowed-hosts", BridgeProperties::allowedHosts, bridge::allowedHosts);
        settings.set("allowed-origins", BridgeProperties::allowedOrigins, bridge::allowedOrigins);
        settings.set("max-children", BridgeProperties::maxChildren, bridge::maxChildren);
        settings.set("warm-children", BridgeProperties::warmChildren, bridge::warmChildren);
        settings.set("max-sessions", BridgeProperties::maxSessions, bridge::maxSessions);
        settings.set(
                "max-sessions-per-principal",
                BridgeProperties::maxSessionsPerPrincipal,
                bridge::maxSessionsPerPrincipal);
        settings.set("max-open-requests", BridgeProperties::maxOpenRequests, bridge::maxOpenRequests);
        settings.set("request-timeout", BridgeProperties::requestTimeout, bridge::requestTimeout);
        settings.set("hang-timeout", BridgeProperties::hangTimeout, bridge::hangTimeout);
        settings.set("idle-timeout", BridgeProperties::idleTimeout, bridge::idleTimeout);
        settings.set("abandoned-after", BridgeProperties::abandonedAfter, bridge::abandonedAfter);
        settings.set("keep-alive-interval", BridgeProperties::keepAliveInterval, bridge::keepAliveInterval);
        settings.set("probe-timeout", BridgeProperties::probeTimeout, bridge::probeTimeout);
        settings.set("drain-timeout", BridgeProperties::drainTimeout, bridge::drainTimeout);
        settings.setBytes("max-body-bytes", BridgeProperties::maxBodyBytes, bridge::maxBodyBytes);
        settings.setBytes(
                "max-stream-buffer-bytes", BridgeProperties::maxStreamBufferBytes, bridge::maxStreamBufferBytes);
        settings.set(
                "max-buffered-bytes",
                BridgeProperties::maxBufferedBytes,
                size -> bridge.maxBufferedBytes(size.toBytes()));
    }

    /** A tool that any of the settings hides stays hidden. */
    private void applyToolLists(McpBridge.Builder bridge) {
        List<String> hidden = new ArrayList<>();
        settings.addEach("hide-tools", BridgeProperties::hideTools, hidden::addAll);
        settings.set("show-tools", BridgeProperties::showTools, bridge::showTools);
        if (entry != null) {
            hidden.addAll(entry.hiddenTools());
            if (!settings.isOwn(BridgeProperties::showTools)) {
                entry.shownTools().ifPresent(bridge::showTools);
            }
        }
        bridge.hideTools(hidden);
    }

    private void checkNoSpareIsForAUser() {
        if (settings.get(BridgeProperties::isolation).orElse(null) == Isolation.PRINCIPAL
                && settings.get(BridgeProperties::warmChildren).orElse(0) > 0) {
            throw new SetupException(
                    section.prefix() + " has warm children, which cannot be launched before a SluiceBridgeCustomizer"
                            + " has seen their user",
                    "Set " + section.property("warm-children") + " to 0.");
        }
    }

    private SetupException pathRefusal(String more, String wanted) {
        return new SetupException(
                section.prefix() + " has the path " + JsonFile.quote(path) + more,
                "Set " + section.property("path") + " to " + wanted + ".");
    }
}
