package dev.sluice.transport.testkit.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Set;

/** Checks that a test has left none of Sluice's threads. */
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
}
