package dev.sluice.transport.stdio.client.internal.process;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Finds the descendants of this JVM's children. For that the JDK reads the machine's whole process table. */
final class ProcessTable {

    static final ProcessTable SHARED = new ProcessTable();

    private record Tree(Map<ProcessHandle, ProcessHandle> parents, Map<ProcessHandle, List<ProcessHandle>> children) {}

    private final SharedReading<Tree> readings = new SharedReading<>(new Tree(Map.of(), Map.of()), ProcessTable::read);

    List<ProcessHandle> descendantsOf(ProcessHandle child) {
        Map<ProcessHandle, List<ProcessHandle>> children = readings.get().children();
        List<ProcessHandle> found = new ArrayList<>(children.getOrDefault(child, List.of()));
        for (int next = 0; next < found.size(); next++) {
            found.addAll(children.getOrDefault(found.get(next), List.of()));
        }
        return found;
    }

    private static Tree read(Tree earlier) {
        ProcessHandle jvm = ProcessHandle.current();
        Set<ProcessHandle> all = jvm.descendants().collect(Collectors.toSet());
        Tree tree = new Tree(new HashMap<>(), new HashMap<>());
        for (ProcessHandle process : all) {
            // Asking for a parent costs two more reads, and a process keeps its parent for as long as that lives.
            ProcessHandle known = earlier.parents().get(process);
            ProcessHandle parent = known != null && (known.equals(jvm) || all.contains(known))
                    ? known
                    : process.parent().orElse(jvm);
            tree.parents().put(process, parent);
            tree.children().computeIfAbsent(parent, first -> new ArrayList<>()).add(process);
        }
        return tree;
    }
}
