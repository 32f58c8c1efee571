package dev.sluice.transport.stdio.client.internal.process;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A child and whatever it launches, known on Linux by a variable that they inherit. That finds a helper whose parent
 * has gone, which the process tree no longer shows.
 */
final class Family {

    static final String VARIABLE = "SLUICE_FAMILY";

    private static final boolean ON_LINUX = "Linux".equals(System.getProperty("os.name"));
    private static final int SESSION_FIELD = 3;

    private static final SharedReading<Map<ProcessHandle, String>> MARKS =
            new SharedReading<>(Map.of(), Family::readMarks);

    private final String name = Long.toHexString(ThreadLocalRandom.current().nextLong()) + "-"
            + ProcessHandle.current().pid();

    /** A JVM that is itself in a family keeps its children in that one too. */
    void mark(Map<String, String> variables) {
        if (ON_LINUX) {
            String outer = System.getenv(VARIABLE);
            variables.put(VARIABLE, (outer == null ? "" : outer) + "[" + name + "]");
        }
    }

    /** Leaves out a daemon, which has started a session of its own to outlive its parent. The child's session is none. */
    List<ProcessHandle> members(long childPid) {
        if (!ON_LINUX) {
            return List.of();
        }
        List<String> sessions = List.of(sessionOf(ProcessHandle.current().pid()), Long.toString(childPid));
        return MARKS.get().entrySet().stream()
                .filter(process -> process.getValue().contains("[" + name + "]"))
                .map(Map.Entry::getKey)
                .filter(process -> process.pid() != childPid && sessions.contains(sessionOf(process.pid())))
                .toList();
    }

    /** A mark is read once. A process with none is read again, since it may have been between fork and exec. */
    private static Map<ProcessHandle, String> readMarks(Map<ProcessHandle, String> earlier) {
        Map<ProcessHandle, String> marks = new HashMap<>();
        ProcessHandle.allProcesses().forEach(process -> {
            String known = earlier.get(process);
            String mark = known == null ? ProcFiles.variable(process.pid(), VARIABLE) : known;
            if (!mark.isEmpty() && !mark.equals(System.getenv(VARIABLE))) {
                marks.put(process, mark);
            }
        });
        return marks;
    }

    private static String sessionOf(long pid) {
        List<String> status = ProcFiles.status(pid);
        return status.size() > SESSION_FIELD ? status.get(SESSION_FIELD) : "";
    }
}
