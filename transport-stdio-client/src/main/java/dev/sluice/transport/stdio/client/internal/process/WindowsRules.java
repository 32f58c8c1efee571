package dev.sluice.transport.stdio.client.internal.process;

import dev.sluice.transport.TransportException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How launching differs on Windows, as plain functions that can be tested anywhere. */
final class WindowsRules {

    private static final Set<String> ALLOWED = Set.of(
            "APPDATA",
            "COMSPEC",
            "HOMEDRIVE",
            "HOMEPATH",
            "LOCALAPPDATA",
            "PATH",
            "PATHEXT",
            "PROCESSOR_ARCHITECTURE",
            "PROGRAMDATA",
            "PROGRAMFILES",
            "SYSTEMDRIVE",
            "SYSTEMROOT",
            "TEMP",
            "USERNAME",
            "USERPROFILE");

    private static final String DEFAULT_PATHEXT = ".COM;.EXE;.BAT;.CMD";

    private static final Pattern ENTRY = Pattern.compile("(?:\"[^\"]*+\"?|[^\";]++)++");

    /** What cmd.exe acts on in the arguments of a batch file. No quoting makes all of them safe. */
    private static final String INTERPRETED = "\"%!^&|<>\r\n";

    private WindowsRules() {}

    static boolean isAllowedVariable(String name) {
        return ALLOWED.contains(name.toUpperCase(Locale.ROOT));
    }

    /** A variable's value, whatever the case of its name: PATH is usually spelt "Path". */
    static @Nullable String variable(Map<String, String> variables, String name) {
        return variables.entrySet().stream()
                .filter(variable -> variable.getKey().equalsIgnoreCase(name))
                .map(Map.Entry::getValue)
                .findFirst()
                .orElse(null);
    }

    /** The directories on a PATH. An entry may be quoted, and then hold a semicolon. */
    static List<String> directories(String path) {
        return entries(path);
    }

    /** The file names that a program may have. A bare {@code npx} is none of them: it is a script for Unix shells. */
    static List<String> fileNames(String program, @Nullable String pathExt) {
        List<String> extensions = extensions(pathExt == null || pathExt.isBlank() ? DEFAULT_PATHEXT : pathExt);
        String lowerCase = program.toLowerCase(Locale.ROOT);
        if (Stream.concat(extensions.stream(), extensions(DEFAULT_PATHEXT).stream())
                .anyMatch(lowerCase::endsWith)) {
            return List.of(program);
        }
        return extensions.stream().map(program::concat).toList();
    }

    /** Refuses arguments that would be more than text to a batch file, which Windows runs through cmd.exe. */
    static void checkArguments(String executable, List<String> arguments) {
        String lowerCase = executable.toLowerCase(Locale.ROOT);
        if (!lowerCase.endsWith(".cmd") && !lowerCase.endsWith(".bat")) {
            return;
        }
        for (int i = 0; i < arguments.size(); i++) {
            if (arguments.get(i).chars().anyMatch(c -> INTERPRETED.indexOf(c) >= 0)) {
                throw new TransportException("Argument " + (i + 1) + " holds a character that a batch file would"
                        + " interpret (one of \" % ! ^ & | < > or a line break). Pass it in a variable, or launch the"
                        + " program that the batch file runs");
            }
        }
    }

    private static List<String> extensions(String pathExt) {
        return entries(pathExt.toLowerCase(Locale.ROOT));
    }

    private static List<String> entries(String list) {
        return ENTRY.matcher(list)
                .results()
                .map(entry -> entry.group().replace("\"", "").strip())
                .filter(entry -> !entry.isEmpty())
                .toList();
    }
}
