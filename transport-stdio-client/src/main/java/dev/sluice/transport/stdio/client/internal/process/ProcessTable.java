package dev.sluice.transport.stdio.client.internal.process;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;

/**
 * Finds the descendants of this JVM's children. For that the JDK reads the machine's whole process table, so children
 * that start or close together share a reading. With one each, their cost would grow with the square of their number.
 */
final class ProcessTable {

    static final ProcessTable SHARED = new ProcessTable();

    private final AtomicLong readingsBegun = new AtomicLong();
    private long lastReading;
    private Map<ProcessHandle, ProcessHandle> parents = Map.of();
    private Map<ProcessHandle, List<ProcessHandle>> children = Map.of();

    /** Answers from a reading that began after this call did. */
    List<ProcessHandle> descendantsOf(ProcessHandle child) {
        long tooOld = readingsBegun.get();
        synchronized (this) {
            if (lastReading <= tooOld) {
                read();
            }
            List<ProcessHandle> found = new ArrayList<>(childrenOf(child));
            for (int next = 0; next < found.size(); next++) {
                found.addAll(childrenOf(found.get(next)));
            }
            return found;
        }
    }

    private List<ProcessHandle> childrenOf(ProcessHandle parent) {
        return children.getOrDefault(parent, List.of());
    }

    private void read() {
        long reading = readingsBegun.incrementAndGet();
        ProcessHandle jvm = ProcessHandle.current();
        Set<ProcessHandle> family = jvm.descendants().collect(Collectors.toSet());
        Map<ProcessHandle, ProcessHandle> earlier = parents;
        parents = new HashMap<>();
        children = new HashMap<>();
        for (ProcessHandle process : family) {
            // Asking for a parent costs two more reads, and a process keeps its parent for as long as that lives.
            ProcessHandle known = earlier.get(process);
            ProcessHandle parent = known != null && (known.equals(jvm) || family.contains(known))
                    ? known
                    : process.parent().orElse(jvm);
            parents.put(process, parent);
            children.computeIfAbsent(parent, first -> new ArrayList<>()).add(process);
        }
        lastReading = reading;
    }
}
