package dev.sluice.transport.stdio.client.internal.process;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;

/** What Linux tells about a process under {@code /proc}. Elsewhere, and for a process that has gone, it is empty. */
final class ProcFiles {

    private ProcFiles() {}

    /** The fields of {@code stat} after the program's name: the state, the parent, the group, the session and more. */
    static List<String> status(long pid) {
        String stat = read(pid, "stat");
        return stat.isEmpty()
                ? List.of()
                : List.of(stat.substring(stat.lastIndexOf(')') + 2).split(" "));
    }

    /** The value that a variable had when the process was launched. */
    static String variable(long pid, String name) {
        return Arrays.stream(read(pid, "environ").split("\0"))
                .filter(variable -> variable.startsWith(name + "="))
                .map(variable -> variable.substring(name.length() + 1))
                .findFirst()
                .orElse("");
    }

    private static String read(long pid, String file) {
        // Not a channel, which an interrupt would close.
        try (InputStream in = new FileInputStream("/proc/" + pid + "/" + file)) {
            return new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);
        } catch (IOException goneOrNotOurs) {
            return "";
        }
    }
}
