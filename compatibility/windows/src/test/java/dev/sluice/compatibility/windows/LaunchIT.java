package dev.sluice.compatibility.windows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class LaunchIT extends WindowsCase {

    /** The parent has this variable, and the allowlist does not name it. */
    private static final String PRIVATE = "NUMBER_OF_PROCESSORS";

    @Test
    void aBareNameIsFoundOnThePathInTheOrderOfPathExt() throws IOException {
        Files.writeString(folder.resolve("server"), "#!/bin/sh\n");
        Files.writeString(folder.resolve("server.bat"), "@node \"%~dp0server.mjs\" bat\r\n");
        var server = command("server", "cmd").env("Path", '"' + folder.toString() + "\";" + System.getenv("PATH"));

        assertThat(argumentsIn(about(server))).containsExactly("bat");
        assertThat(argumentsIn(about(server.env("PathExt", ".EXE;.CMD;.BAT")))).containsExactly("cmd");
    }

    @ParameterizedTest
    @ValueSource(strings = {"a b (x86) [1]", "(1)", "R&D", "a^b;c=d!", "données 日本語"})
    void aShimRunsFromAFolderWithAnyOfTheseInItsName(String name) throws IOException {
        Path moved = Files.move(folder, folder.resolveSibling(name));

        JsonNode about = about(command(moved + "/server", "a b").workingDirectory(moved));

        assertThat(argumentsIn(about)).containsExactly("a b");
        assertThat(Path.of(about.get("cwd").stringValue())).isEqualTo(moved);
    }

    @Test
    void anExeRunsFromAFolderWithSpacesAndBrackets() throws IOException {
        Files.copy(Path.of(System.getenv("SystemRoot"), "System32", "cmd.exe"), folder.resolve("shell.exe"));

        assertThat(argumentsIn(about(command(".\\shell", "/c", "server", "x")))).containsExactly("x");
    }

    @Test
    void whatCannotBeLaunchedIsNamed() throws IOException {
        Files.writeString(folder.resolve("broken.exe"), "not a program");

        assertThatThrownBy(() -> about(command("server"))).hasMessageContaining("not on the child's PATH");
        assertThatThrownBy(() -> about(command("a:b?"))).hasMessageContaining("No such program");
        assertThatThrownBy(() -> about(command(script))).hasMessageContaining("put its interpreter first");
        assertThatThrownBy(() -> about(command(".\\broken"))).hasMessageContaining("could not be run");
    }

    @Test
    void byDefaultAChildGetsTheAllowlistAndAnAdditionWinsInAnyCase() {
        Map<String, String> variables = variablesIn(
                about(command("node", script).env("temp", "C:\\données").passEnv("os")));

        assertThat(System.getenv(PRIVATE)).isNotNull();
        assertThat(variables)
                .containsKeys("PATH", "PATHEXT", "SYSTEMROOT", "APPDATA", "USERPROFILE", "OS")
                .containsEntry("TEMP", "C:\\données")
                .doesNotContainKey(PRIVATE);
    }

    @Test
    void aChildCanInheritAllVariables() {
        assertThat(variablesIn(about(command("node", script).inheritEnvironment())))
                .containsEntry(PRIVATE, System.getenv(PRIVATE));
    }

    @Test
    void aChildCanBeGivenJustAMapToWhichTheJdkAddsSystemRoot() {
        Map<String, String> given = Map.of("TOKEN", "%PATH% \"日本語\" & more");

        Map<String, String> variables =
                variablesIn(about(command("node", script).environment(given)));

        // Wine gives these to every process.
        variables.keySet().removeIf(name -> name.startsWith("WINE") || name.equals("SYSTEMDRIVE"));
        assertThat(variables).containsAllEntriesOf(given).containsOnlyKeys(List.of("TOKEN", "SYSTEMROOT"));
    }

    private static Map<String, String> variablesIn(JsonNode about) {
        return about.get("env")
                .propertyStream()
                .collect(Collectors.toMap(
                        variable -> variable.getKey().toUpperCase(Locale.ROOT),
                        variable -> variable.getValue().stringValue()));
    }
}
