package dev.sluice.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.spring.ServersFile.Use;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.ByteArrayResource;

/** One server of the file, as editors write it. Single quotes stand for double ones. */
class ServerEntryTest {

    private static final Map<String, Object> VARIABLES = Map.of("PASSWORD", "ab${c:d}ef", "TOKEN", "overridden");

    @RegisterExtension
    final CapturedLog log = new CapturedLog();

    @TempDir
    Path directory;

    private final Map<String, Object> properties =
            new HashMap<>(Map.of("TOKEN", "SECRET", "EMPTY", "", "ODD", "a$1\\b${nowhere}", "app.home", "/srv"));

    @ParameterizedTest
    @ValueSource(strings = {"'disabled': true", "'disabled': 'TRUE'", "'enabled': false"})
    void aDisabledServerIsNotLaunchedAndNotChecked(String key) {
        assertThat(read("{'command': '${MISSING}', 'args': 1, " + key + "}", Use.CONNECTIONS, false))
                .isEmpty();
        assertThat(log.warnings()).isEmpty();
    }

    @Test
    void aServerThatIsNotDisabledIsLaunched() {
        assertThat(command("'disabled': false, 'type': 'stdio'").argv()).containsExactly("x");
        assertThat(log.warnings()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "url, CONNECTIONS, spring.ai.mcp.client.streamable-http.connections",
        "httpUrl, CONNECTIONS, spring.ai.mcp.client.streamable-http.connections",
        "serverUrl, BRIDGES, give its URL to the clients"
    })
    void aRemoteServerIsSkippedWithAWarningThatSaysWhereItBelongs(String key, Use use, String place) {
        assertThat(read("{'" + key + "': 'https://example.com/SECRET'}", use, false))
                .isEmpty();
        assertOneWarning("is remote", place);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ${TOKEN}                      | SECRET
            ${env:TOKEN}                  | SECRET
            ${TOKEN:-other}               | SECRET
            ${MISSING:-other}             | other
            ${env:MISSING:-other}         | other
            ${MISSING:-http://a:1/b}      | http://a:1/b
            ${MISSING:-${TOKEN}}          | SECRET
            ${EMPTY:-other}               | other
            a${EMPTY}${MISSING:-}b        | ab
            ${app.home}/${TOKEN}          | /srv/SECRET
            ${ODD}                        | a$1\\b${nowhere}
            ${PASSWORD}                   | ab${c:d}ef
            cost $5 {and} $               | cost $5 {and} $
            """)
    void placeholdersAreFilledInTheCommandAndTheVariables(String written, String filled) {
        Command command = read("{'command': '%s', 'env': {'K': '%s'}}".formatted(written, written), Use.BRIDGES, false)
                .orElseThrow();

        assertThat(command.argv()).containsExactly(filled);
        assertThat(command.env()).isEqualTo(Map.of("K", filled));
        assertThat(log.warnings()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ${MISSING}           | ${MISSING}          | an environment variable named MISSING
            ${workspaceFolder}   | ${workspaceFolder}  | an environment variable named workspaceFolder
            ${input:api-key}     | ${input:api-key}    | Write ${NAME}
            ${MISSING:SECRET}    | ${MISSING...}       | ${NAME:-default}
            $SECRET              | with no braces      | ${NAME}
            """)
    void whatStaysUnfilledIsNamedWithItsRemedyAndWithoutAValue(String written, String named, String remedy) {
        assertThat(command("'env': {'K': '" + written + "'}").env()).containsEntry("K", written);
        assertOneWarning("the variable \"K\"", named, remedy);
    }

    @Test
    void aBarePlaceholderInTheArgumentsIsLeftForTheChildUnlessAPropertyAsks() {
        String entry = "{'command': 'x', 'args': ['${TOKEN}', '${env:TOKEN}', '${env:MISSING:-other}']}";

        assertThat(read(entry, Use.BRIDGES, true).orElseThrow().argv())
                .containsExactly("x", "SECRET", "SECRET", "other");
        assertThat(log.warnings()).isEmpty();

        assertThat(read(entry, Use.BRIDGES, false).orElseThrow().argv())
                .containsExactly("x", "${TOKEN}", "SECRET", "other");
        assertOneWarning("${TOKEN} in argument 1", "sluice.bridge.servers.files.fill-args=true");
    }

    @Test
    void aPlaceholderWithADefaultInTheArgumentsIsLeftForTheChildToo() {
        assertThat(command("'args': ['-c', 'serve ${TOKEN:-SECRET}']").argv())
                .containsExactly("x", "-c", "serve ${TOKEN:-SECRET}");
        assertOneWarning("${TOKEN...} in argument 2", "fill-args=true");
    }

    @Test
    void aPropertyThatRefersToItselfIsNamedWithoutItsValue() {
        properties.put("LOOP", "SECRET${LOOP}");

        assertThatThrownBy(() -> command("'env': {'K': '${LOOP}'}"))
                .hasMessageContaining("LOOP, whose value refers to itself")
                .hasMessageNotContaining("SECRET")
                .hasNoCause();
    }

    @Test
    void theDirectoryIsFilledAndMayStartAtHome() {
        assertThat(command("'cwd': '${app.home}/files'").directory()).isEqualTo(Path.of("/srv/files"));
        assertThat(command("'cwd': '~/files'").directory())
                .isEqualTo(Path.of(System.getProperty("user.home"), "files"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"cwd", "envFile"})
    void aPathThatStaysUnfilledIsIgnored(String key) {
        assertThat(command("'" + key + "': '${workspaceFolder}/SECRET'").directory())
                .isNull();
        assertOneWarning("${workspaceFolder} in \"" + key + "\", which is ignored");
    }

    @Test
    void variablesGoOverTheEnvFileWhoseValuesAreNotFilled() throws IOException {
        Files.writeString(directory.resolve(".env"), "A=${TOKEN}\nB=file\nC=file\n");
        properties.put("workspaceFolder", directory.toString());

        assertThat(command("'envFile': '${workspaceFolder}/.env', 'env': {'B': 'env', 'C': null}")
                        .env())
                .isEqualTo(Map.of("A", "${TOKEN}", "B", "env"));
    }

    @Test
    void aMissingEnvFileGetsAWarning() {
        assertThat(command("'envFile': 'SECRET.env'").env()).isEmpty();
        assertOneWarning("that does not exist", "A relative path starts at");
    }

    @Test
    void aConnectionSaysThatItIgnoresAnEditorsListOfTools() {
        read("{'command': 'x', 'excludeTools': ['SECRET'], 'timeout': 60}", Use.CONNECTIONS, false);

        assertOneWarning("keys that are ignored: \"excludeTools\", \"timeout\"");
    }

    private void assertOneWarning(String... parts) {
        assertThat(log.warnings())
                .singleElement()
                .asString()
                .contains("the server \"files\"")
                .contains(parts)
                .doesNotContain("SECRET");
    }

    private Command command(String keys) {
        return read("{'command': 'x', " + keys + "}", Use.BRIDGES, false).orElseThrow();
    }

    private Optional<Command> read(String entry, Use use, boolean fillArgs) {
        byte[] file =
                ("{'mcpServers': {'files': " + entry + "}}").replace('\'', '"').getBytes(UTF_8);
        StandardEnvironment environment = new StandardEnvironment();
        environment.getPropertySources().addFirst(new SystemEnvironmentPropertySource("variables", VARIABLES));
        environment.getPropertySources().addFirst(new MapPropertySource("test", properties));
        return ServersFile.read(new ByteArrayResource(file), use).get("files").command(environment, fillArgs);
    }
}
