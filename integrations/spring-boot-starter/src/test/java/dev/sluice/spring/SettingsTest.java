package dev.sluice.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.ai.mcp.client.common.autoconfigure.properties.McpStdioClientProperties;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;

/** That each property reaches its builder, which is shown by a value that only that builder's option refuses. */
class SettingsTest {

    private static final String BRIDGE = "sluice.bridge.servers.files.";

    @ParameterizedTest
    @CsvSource(textBlock = """
            max-line-bytes,        2GB,  under 2GB
            max-stderr-line-bytes, 0,    positive
            exit-grace,            -1s,  exitGrace
            max-restarts,          -1,   maxRestarts
            restart-window,        0s,   restartWindow
            restart-delay,         -1s,  restartDelay
            handshake-timeout,     0s,   handshakeTimeout
            hang-timeout,          0s,   hangTimeout
            pass-env,              A=B,  A
            """)
    void aBadConnectionOptionIsNamedWhereItWasSet(String key, String value, String reason) {
        for (String property : List.of("sluice.client.defaults." + key, "sluice.client.connections.files." + key)) {
            assertThatThrownBy(() -> build(property, value))
                    .hasMessageStartingWith(property + " is not valid")
                    .hasMessageContaining(reason);
        }
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            max-line-bytes,          -1,       positive
            exit-grace,              -1s,      exitGrace
            allowed-hosts,           http://a, http://a
            allowed-origins,         a b,      a b
            max-body-bytes,          5GB,      under 2GB
            max-children,            0,        maxChildren
            max-open-requests,       0,        maxOpenRequests
            max-stream-buffer-bytes, 0,        positive
            idle-timeout,            0s,       idleTimeout
            keep-alive-interval,     0s,       keepAliveInterval
            probe-timeout,           0s,       probeTimeout
            drain-timeout,           -1s,      drainTimeout
            pass-env,                A=B,      A
            warm-children,           -1,       warmChildren
            max-sessions,            0,        maxSessions
            max-sessions-per-principal, 0,     maxSessionsPerPrincipal
            max-buffered-bytes,      0,        maxBufferedBytes
            request-timeout,         0s,       requestTimeout
            hang-timeout,            0s,       hangTimeout
            abandoned-after,         0s,       abandonedAfter
            """)
    void aBadBridgeOptionIsNamedWhereItWasSet(String key, String value, String reason) {
        for (String property : List.of("sluice.bridge.defaults." + key, BRIDGE + key)) {
            assertThatThrownBy(() -> build(property, value))
                    .hasMessageStartingWith(property + " is not valid")
                    .hasMessageContaining(reason);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"command", "args", "path"})
    void whatOnlyOneBridgeCanHaveIsRefusedAsADefault(String key) {
        assertThatThrownBy(() -> build("sluice.bridge.defaults." + key, "/x"))
                .hasMessageContaining("Set those under sluice.bridge.servers.NAME");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "mcp", "/mcp/**", "/{name}", "/a b", "//mcp", "/mcp?x"})
    void aBridgesPathMustBePlain(String path) {
        assertThatThrownBy(() -> build(BRIDGE + "path", path)).hasMessageContaining("Set " + BRIDGE + "path");
    }

    @Test
    void twoBridgesCannotShareAPath() {
        assertThatThrownBy(() -> build(
                        "sluice.bridge.servers.other.command", "x", "sluice.bridge.servers.other.path", "/mcp/files/"))
                .hasMessageContainingAll("has the path \"/mcp/files", "and so does another server");
    }

    @Test
    void aMisspeltBridgeNameShowsAsAServerWithNoCommand() {
        assertThatThrownBy(() -> build("sluice.bridge.servers.flies.max-children", "1"))
                .hasMessageStartingWith("sluice.bridge.servers.flies has no command");
    }

    @Test
    void sparesForUsersAreRefusedOnlyIfACustomizerMustSeeTheUser() {
        String[] spares = {BRIDGE + "isolation", "principal", BRIDGE + "warm-children", "1"};

        assertThatThrownBy(() -> build(List.of((name, principal, builder) -> {}), spares))
                .hasMessageContaining("Set " + BRIDGE + "warm-children to 0");
        assertThat(build(spares).bridge().servers()).containsOnlyKeys("files");
    }

    @Test
    void aConnectionWithNoCommandIsNamed() {
        assertThatThrownBy(() -> build("spring.ai.mcp.client.stdio.connections.git.args", "x"))
                .hasMessageStartingWith("spring.ai.mcp.client.stdio.connections.git has no command");
    }

    @Test
    void noSecretAppearsInAnErrorOrInThePropertiesText() {
        assertThatThrownBy(() -> build(BRIDGE + "env.KEY", "SECRET\0"))
                .hasMessageContainingAll("sluice.bridge.servers.files is not valid", "KEY")
                .hasMessageNotContaining("SECRET");
        assertThat(build(BRIDGE + "env.KEY", "SECRET", BRIDGE + "args", "SECRET")
                        .toString())
                .contains("files")
                .doesNotContain("SECRET");
    }

    @Test
    void caseAndPunctuationInANameCountOnlyToBreakATie() {
        assertThat(ServerNames.find("map", "myfiles", Set.of("My Files", "git")))
                .hasValue("My Files");
        assertThat(ServerNames.find("map", "a_b", Set.of("a.b", "a_b"))).hasValue("a_b");
        assertThatThrownBy(() -> ServerNames.find("map", "ab", Set.of("a.b", "a_b")))
                .hasMessageContaining("map.ab could mean any of \"a.b\", \"a_b\"");
        assertThatThrownBy(() -> build("sluice.client.connections[a b].optional", "true"))
                .hasMessageContaining("sluice.client.connections[a b] names no stdio connection");
    }

    /** Builds one connection and one bridge, both named files, with these further keys and values. */
    private static SluiceProperties build(String... more) {
        return build(List.of(), more);
    }

    private static SluiceProperties build(List<SluiceBridgeCustomizer> customizers, String... more) {
        Map<String, Object> settings = new HashMap<>();
        settings.put("spring.ai.mcp.client.stdio.connections.files.command", "x");
        settings.put(BRIDGE + "command", "no-such-program");
        for (int i = 0; i < more.length; i += 2) {
            settings.put(more[i], more[i + 1]);
        }
        StandardEnvironment environment = new StandardEnvironment();
        environment.getPropertySources().addFirst(new MapPropertySource("test", settings));
        Binder binder = Binder.get(environment);
        SluiceProperties properties = binder.bindOrCreate("sluice", SluiceProperties.class);
        McpStdioClientProperties stdio =
                binder.bindOrCreate(McpStdioClientProperties.CONFIG_PREFIX, McpStdioClientProperties.class);
        Instruments none = new Instruments(new DefaultListableBeanFactory());
        new Connections(stdio, properties.client(), environment, List.of(), none).destroy();
        Bridges bridges = new Bridges(new BridgeDefinitions(properties.bridge(), environment), customizers, none);
        bridges.serveConfigured();
        bridges.stop();
        return properties;
    }
}
