package dev.sluice.testing;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Command lines that run Java in a child process, with the JDK that runs the tests. */
public final class Jvm {

    private Jvm() {}

    /** Runs a main class from the tests' class path. */
    public static List<String> command(Class<?> main, String... args) {
        return java(List.of("-cp", System.getProperty("java.class.path"), main.getName()), args);
    }

    public static List<String> jar(Path jar, String... args) {
        return java(List.of("-jar", jar.toAbsolutePath().toString()), args);
    }

    private static List<String> java(List<String> what, String... args) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        // These children are short-lived, so a quick start matters most.
        command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"));
        command.addAll(what);
        command.addAll(List.of(args));
        return command;
    }
}
