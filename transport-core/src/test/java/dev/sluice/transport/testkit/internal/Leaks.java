package dev.sluice.transport.testkit.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/** Finds the threads, pipes and processes that a test has left. */
public final class Leaks {

    private Leaks() {}

    public static void awaitNoSluiceThreads() {
        awaitNoSluiceThreadsBut(Set.of());
    }

    /** Leaves out threads that were there before, so that one test's leak does not fail all that follow. */
    public static void awaitNoSluiceThreadsBut(Set<Thread> earlier) {
        Waits.eventually(() -> assertThat(Thread.getAllStackTraces().keySet())
                .filteredOn(thread -> !earlier.contains(thread))
                .noneMatch(thread -> thread.getName().startsWith("sluice-")));
    }

    public static List<String> threadNames() {
        return Thread.getAllStackTraces().keySet().stream()
                .map(Thread::getName)
                .sorted()
                .toList();
    }

    /** What this process's file descriptors point at. Empty where there is no {@code /proc}. */
    public static List<String> descriptors() {
        File[] links = new File("/proc/self/fd").listFiles();
        return links == null
                ? List.of()
                : Arrays.stream(links)
                        .map(Leaks::target)
                        .filter(target -> !target.isEmpty())
                        .toList();
    }

    /** Whether the process runs. A zombie does not, though the JDK calls it alive. */
    public static boolean isRunning(long pid) {
        try {
            return !Files.readString(Path.of("/proc/" + pid + "/stat")).contains(") Z ");
        } catch (IOException noProc) {
            return ProcessHandle.of(pid).filter(ProcessHandle::isAlive).isPresent();
        }
    }

    private static String target(File link) {
        try {
            return Files.readSymbolicLink(link.toPath()).toString();
        } catch (IOException closedMeanwhile) {
            return "";
        }
    }
}
