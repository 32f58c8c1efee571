package dev.sluice.spring;

import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;

/** Finds the connection that a key under {@code sluice.client.connections} stands for. */
final class ConnectionNames {

    private ConnectionNames() {}

    /** An environment variable can spell neither case nor punctuation, so those count only to break a tie. */
    static String resolve(String key, Set<String> names) {
        if (names.contains(key)) {
            return key;
        }
        List<String> alike =
                names.stream().filter(name -> plain(name).equals(plain(key))).toList();
        if (alike.size() == 1) {
            return alike.get(0);
        }
        String prefix = section(key).prefix();
        if (!alike.isEmpty()) {
            throw new SetupException(
                    prefix + " could mean any of the connections " + list(alike),
                    "Spell the name exactly, in brackets.");
        }
        throw new SetupException(
                prefix + " names no stdio connection. "
                        + (names.isEmpty() ? "There are none" : "The connections are " + list(List.copyOf(names))),
                "Use a name from spring.ai.mcp.client.stdio.connections or from the mcpServers file.");
    }

    static Section section(String key) {
        return Section.entry("sluice.client.connections", key);
    }

    private static String plain(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[^\\p{L}\\p{N}]", "");
    }

    private static String list(List<String> names) {
        return names.stream().sorted().map(JsonFile::quote).collect(Collectors.joining(", "));
    }
}
