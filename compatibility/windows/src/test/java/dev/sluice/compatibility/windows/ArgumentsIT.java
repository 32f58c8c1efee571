package dev.sluice.compatibility.windows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.testing.AwkwardArguments;
import dev.sluice.testing.Jvm;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ArgumentsIT extends WindowsCase {

    private static final List<String> EVERYDAY = List.of(
            "{\"key\":\"a b\"}",
            "\"quoted\"",
            "a\\\"b",
            "",
            "pkg@^1.2",
            "http://localhost/?a=1&b=2",
            "C:\\Program Files (x86)\\",
            "hello!",
            "*.cmd",
            "données");

    private static final List<String> LIKE_COMMANDS = List.of(
            "&echo>ran",
            "\"&echo>ran&\"",
            "\\\"&echo>ran&\\\"",
            "\"",
            "|echo>ran",
            ">ran",
            "^\"&echo>ran",
            ")&echo>ran");

    private final Random random = new Random(1);

    @Test
    void anyArgumentReachesNodeUnchanged() {
        assertArrive(List.of("node", script), EVERYDAY);
        assertArrive(List.of("node", script), List.of("%PATH%", "日本語 😀", "two\r\nlines"));
        assertArrive(List.of("node", script), AwkwardArguments.any(random, 2000));
    }

    /** The launcher reads its arguments in the system's code page, so these keep to Latin-1. */
    @Test
    void anyArgumentReachesJavaUnchanged() {
        assertArrive(Jvm.command(JavaServer.class), EVERYDAY);
        assertArrive(Jvm.command(JavaServer.class), inLatin1(AwkwardArguments.any(random, 2000)));
    }

    @Test
    void whatCanBeQuotedPassesThroughAShimUnchanged() {
        assertArrive(List.of(shim), EVERYDAY);
        assertArrive(List.of(shim), List.of("日本語 😀", "!PATH!"));
        for (int i = 0; i < 5; i++) {
            assertArrive(List.of(shim), AwkwardArguments.quotableForCmd(random, 100));
        }
    }

    @Test
    void whatCanBeQuotedPassesThroughAShimToJavaUnchanged() throws IOException {
        Files.writeString(folder.resolve("java-server.bat"), "@java " + JavaServer.class.getName() + " %*\r\n");
        List<String> arguments = inLatin1(AwkwardArguments.quotableForCmd(random, 100));
        var server =
                command(List.of(".\\java-server"), arguments).env("CLASSPATH", System.getProperty("java.class.path"));

        assertThat(argumentsIn(about(server))).containsExactlyElementsOf(arguments);
    }

    @Test
    void argumentsAfterCmdArriveUnchanged() {
        assertArrive(List.of("cmd", "/c", "server"), EVERYDAY);
        assertArrive(List.of("CMD.EXE", "/d", "/s", "/C", shim), EVERYDAY);
        assertArrive(
                List.of("cmd", "/c", "node", script), withNoBareOperator(AwkwardArguments.quotableForCmd(random, 100)));
    }

    @Test
    void noArgumentIsRunAsACommand() {
        assertArrive(List.of(shim), LIKE_COMMANDS);
        assertArrive(List.of("cmd", "/c", "server"), LIKE_COMMANDS);

        assertThat(folder.toFile().list()).containsExactlyInAnyOrder("server.cmd", "server.mjs");
    }

    @Test
    void oneItemAfterCmdIsReadByTheShell() {
        var server = command("cmd", "/c", "echo>ran && server \"%WORDS%\"").env("WORDS", "a b");

        assertThat(argumentsIn(about(server))).containsExactly("a b");
        assertThat(folder.resolve("ran")).exists();
    }

    @ParameterizedTest
    @ValueSource(strings = {"%PATH%", "a\necho>ran"})
    void whatCannotBeQuotedIsRefusedWithTheRemedy(String argument) {
        assertThatThrownBy(() -> about(command(shim, argument)))
                .hasMessageContainingAll("Argument 1", "Pass it in a variable");
        assertThatThrownBy(() -> about(command("cmd", "/c", "server", argument)))
                .hasMessageContainingAll("Argument 3", "Pass it in a variable");
    }

    @Test
    void whereTheJdkIsSetToQuoteArgumentsStillArriveUnchangedOrAreRefused() {
        System.setProperty("jdk.lang.Process.allowAmbiguousCommands", "false");
        try {
            assertArrive(List.of("node", script), List.of("{\"key\":\"a b\"}", "a\\\"b", "", "a b\\"));
            assertArrive(List.of(shim), List.of("-y", "a b"));
            assertThatThrownBy(() -> about(command("node", script, "\"quoted\"")))
                    .hasMessageContaining("allowAmbiguousCommands");
        } finally {
            System.clearProperty("jdk.lang.Process.allowAmbiguousCommands");
        }
    }

    private void assertArrive(List<String> program, List<String> arguments) {
        assertThat(argumentsIn(about(command(program, arguments)))).containsExactlyElementsOf(arguments);
    }

    private static List<String> withNoBareOperator(List<String> arguments) {
        return arguments.stream().filter(text -> !text.matches("[&|<>1]+")).toList();
    }

    private static List<String> inLatin1(List<String> arguments) {
        return arguments.stream()
                .map(text -> text.replaceAll("[^\\x00-\\xFF]", ""))
                .toList();
    }
}
