package dev.sluice.transport.stdio.client;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Servers written in sh, which start in a millisecond. */
final class Scripts {

    /**
     * {@code reply [RESULT]} answers the next request, and {@code serve} all of them. {@code note N} writes what
     * {@code Messages.note} makes. {@code linger} replaces the shell with a process that ignores its input.
     */
    static final String FUNCTIONS = """
            reply() {
              while read -r line; do
                case $line in *'"id":'*)
                  id=${line#*'"id":'}
                  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\\n' "${id%%[,\\}]*}" "${1:-"{}"}"
                  return 0
                esac
              done
              return 1
            }
            serve() { while reply "$1"; do :; done; }
            note() { printf '{"jsonrpc":"2.0","method":"note","n":%s}\\n' "$1"; }
            linger() { exec sleep 100; }
            await_file() { until [ -e "$1" ]; do sleep 0.01; done; }
            """;

    private Scripts() {}

    static List<String> command(String script) {
        return List.of("sh", "-c", FUNCTIONS + script);
    }

    /** The processes that run in this directory or below it. A zombie has no directory. */
    static List<ProcessHandle> processesIn(Path directory) {
        return ProcessHandle.allProcesses()
                .filter(process -> runsIn(process, directory))
                .toList();
    }

    private static boolean runsIn(ProcessHandle process, Path directory) {
        try {
            return Files.readSymbolicLink(Path.of("/proc/" + process.pid() + "/cwd"))
                    .startsWith(directory);
        } catch (IOException goneOrNotOurs) {
            return false;
        }
    }
}
