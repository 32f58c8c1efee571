package dev.sluice.transport.stdio.client;

import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** Stderr as whole lines that a person can read. */
class ReadableStderrTest extends ChildProcessCase {
    @Test
    void printableTextIsKeptInAnyScriptAndWhatCouldMisleadIsEscaped() throws IOException {
        String link = "Sign in at https://login.example/?code=" + "x".repeat(300);

        assertThat(linesOf(link + "\n\u8A2D\u5B9A \u00FCber\r\n\033[31mred\u202Edesrever\rover\nlast"))
                .containsExactly(link, "\u8A2D\u5B9A \u00FCber", "\\u001B[31mred\\u202Edesrever\\u000Dover", "last");
    }

    @Test
    void aLineIsCutAtEightKibibytesWithAMarkAndNeverInsideACharacter() throws IOException {
        String full = "x".repeat(8192);

        assertThat(linesOf(full + "\r\n" + full.substring(1) + "\u00FC and more\nnext\n"))
                .containsExactly(full, full.substring(1) + " [cut at 8 KiB]", "next");
    }

    @Test
    void theLogGetsSuchLinesWithThePidInPlaceOfTheShortOnes() {
        StdioClientTransport transport =
                start(sh("printf '%0100d\\n' 0 >&2; serve").readableStderr(true));
        long pid = transport.pid().orElseThrow();

        transport.close().block(PATIENCE);

        assertThat(log.lines())
                .filteredOn(line -> line.contains("000"))
                .singleElement()
                .asString()
                .contains("" + pid, "0".repeat(100));
    }

    @Test
    void anExitsMessageKeepsABackslashThatOnlyLooksLikeAnEscape() throws IOException {
        String text = "C:\\app\\x86\\a.dll fehlt f\u00FCr \u8A2D\u5B9A \uD83D\uDE00";
        Files.writeString(directory.resolve("text"), text);

        assertThat(failureOf(start(sh("cat text >&2; exit 1")).inbound().then()))
                .hasMessageEndingWith(text);
    }

    private List<String> linesOf(String stderr) throws IOException {
        Files.writeString(directory.resolve("text"), stderr);
        List<String> lines = new CopyOnWriteArrayList<>();
        Set<Long> pids = ConcurrentHashMap.newKeySet();
        StdioClientTransport transport = start(sh("cat text >&2; serve").onStderrLine((pid, line) -> {
            pids.add(pid);
            lines.add(line);
        }));
        long pid = transport.pid().orElseThrow();
        transport.close().block(PATIENCE);
        assertThat(pids).containsExactly(pid);
        return lines;
    }
}
