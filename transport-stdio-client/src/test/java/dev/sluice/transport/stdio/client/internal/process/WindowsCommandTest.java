package dev.sluice.transport.stdio.client.internal.process;

import static dev.sluice.transport.stdio.client.internal.process.WindowsParsers.joinedByTheJdk;
import static dev.sluice.transport.stdio.client.internal.process.WindowsParsers.runByCmd;
import static dev.sluice.transport.stdio.client.internal.process.WindowsParsers.splitByTheCRuntime;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.testing.AwkwardArguments;
import dev.sluice.transport.TransportException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Checks the quoting against the rules of Windows. {@code compatibility/windows} checks it against real programs. */
class WindowsCommandTest {

    private static final String CMD = "C:\\Windows\\System32\\cmd.exe";
    private static final String NODE = "C:\\Program Files\\nodejs\\node.exe";
    private static final String NPX = "C:\\R&D (x86)\\npx.CMD";
    private static final int TRIES = 3000;

    private final Random random = new Random(1);

    @Test
    void theModelOfTheCRuntimeFollowsItsRules() {
        assertThat(splitByTheCRuntime("\"x y\"\t z \"\"")).containsExactly("x y", "z", "");
        assertThat(splitByTheCRuntime("x\\\\y p\"q r\"s")).containsExactly("x\\\\y", "pq rs");
        assertThat(splitByTheCRuntime("x\\\\\\\"y z")).containsExactly("x\\\"y", "z");
        assertThat(splitByTheCRuntime("x\\\\\"y z\"")).containsExactly("x\\y z");
        assertThat(splitByTheCRuntime("\"x\"\" y\" z")).containsExactly("x\" y", "z");
    }

    @Test
    void anyArgumentsReachAnExeUnchanged() {
        for (int i = 0; i < TRIES; i++) {
            List<String> command = join(List.of(NODE), AwkwardArguments.any(random, i % 5));

            assertThat(splitByTheCRuntime(lineOf(command))).isEqualTo(command);
        }
    }

    @Test
    void anyArgumentsThatCanBeQuotedReachABatchFilesProgramUnchangedAndAsText() {
        for (int i = 0; i < TRIES; i++) {
            List<String> command = join(List.of(NPX), AwkwardArguments.quotableForCmd(random, i % 5));

            assertThat(splitByTheCRuntime(runByCmd(lineOf(command)))).isEqualTo(command);
        }
    }

    @Test
    void anyArgumentsAfterCmdAreRefusedOrArriveUnchangedAndAsText() {
        int arrived = 0;
        for (int i = 0; i < TRIES; i++) {
            List<String> command = join(List.of("npx"), AwkwardArguments.any(random, 1 + i % 3));
            try {
                String line = lineOf(join(List.of(CMD, "/C"), command));
                assertThat(splitByTheCRuntime(runByCmd(line))).isEqualTo(command);
                arrived++;
            } catch (TransportException refusal) {
                assertThat(refusal).hasMessageStartingWith("Argument ");
            }
        }
        assertThat(arrived).isBetween(TRIES / 4, TRIES - 1);
    }

    @Test
    void onlyWhatNeedsQuotesGetsThemSinceSomeProgramsReadTheirLineThemselves() {
        assertThat(lineOf(List.of("C:\\wsl.exe", "-e", "/a=b", "C:\\x\\", "*.txt", "")))
                .isEqualTo("C:\\wsl.exe -e /a=b C:\\x\\ \"*.txt\" \"\"");
        assertThat(lineOf(List.of("C:\\npx.cmd", "-y", "@scope/x@1.0", "x@^1.2", "a=b")))
                .isEqualTo(CMD + " /d /v:off /s /c \"C:\\npx.cmd -y @scope/x@1.0 \"x@^1.2\" \"a=b\"\"");
    }

    @ParameterizedTest
    @ValueSource(strings = {"%PATH%", "%20", "\r", "\n", "\u001A"})
    void whatQuotesCannotProtectIsRefusedForABatchFileWithoutBeingShown(String special) {
        assertThatThrownBy(() -> lineOf(List.of("C:\\RUN.BAT", "-y", "secret" + special)))
                .isInstanceOf(TransportException.class)
                .hasMessageStartingWith("Argument 2 holds a character")
                .hasMessageContaining("Pass it in a variable")
                .hasMessageNotContaining("secret");
    }

    @Test
    void aBatchFileInAFolderThatCmdWouldExpandIsRefused() {
        assertThatThrownBy(() -> lineOf(List.of("C:\\%OS%\\run.cmd"))).hasMessageStartingWith("The program's path");
    }

    @Test
    void aLineThatIsTooLongForCmdIsRefused() {
        int room = 8191 - lineOf(List.of(NPX, "x")).length() + 1;

        assertThat(lineOf(List.of(NPX, "x".repeat(room)))).hasSize(8191);
        assertThatThrownBy(() -> lineOf(List.of(NPX, "x".repeat(room + 1)))).hasMessageContaining("8191 characters");
    }

    @Test
    void oneItemAfterCmdIsALineForTheShellAndTheUsersSwitchesComeLast() {
        assertThat(lineOf(List.of(CMD, "/q", "/V:ON", "/c", "cd \"%HOME%\" && npx x")))
                .isEqualTo(CMD + " /d /v:off /s /q /V:ON /c \"cd \"%HOME%\" && npx x\"");
    }

    @ParameterizedTest
    @ValueSource(strings = {"&", "&&", "|", "||", "<", ">", "2>>", "2>&1", "2>nul"})
    void anOperatorAmongTheItemsAfterCmdIsRefused(String operator) {
        assertThatThrownBy(() -> lineOf(List.of(CMD, "/c", "npx", operator, "x")))
                .hasMessageStartingWith("Argument 3 is an operator")
                .hasMessageContaining("as one item");
    }

    @Test
    void cmdWithoutACommandIsRefused() {
        for (List<String> rest :
                List.of(List.<String>of(), List.of("/c"), List.of("/c npx x"), List.of("/k", "npx", "/c", "x"))) {
            assertThatThrownBy(() -> lineOf(join(List.of(CMD), rest))).hasMessageStartingWith("cmd needs /c");
        }
    }

    @Test
    void whereTheJdkQuotesWhatItWouldChangeIsRefused() {
        List<String> json = List.of(NODE, "{\"a\":\"b c\"}");

        assertThat(WindowsCommand.checkedForTheJdk(json)).isEqualTo(json);
        for (List<String> command :
                List.of(List.of(NODE, "\"x\""), List.of(NPX, "a&b"), List.of(NPX, "a b\\"), List.of(CMD, "%X%"))) {
            assertThatThrownBy(() -> WindowsCommand.checkedForTheJdk(command))
                    .hasMessageContainingAll("Argument 1", "allowAmbiguousCommands");
        }
    }

    private static String lineOf(List<String> command) {
        return joinedByTheJdk(WindowsCommand.quoted(command, CMD));
    }

    private static List<String> join(List<String> first, List<String> second) {
        List<String> all = new ArrayList<>(first);
        all.addAll(second);
        return all;
    }
}
