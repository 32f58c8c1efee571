package dev.sluice.spring;

import dev.sluice.transport.stdio.client.StdioClientTransport;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.util.unit.DataSize;

/** The options of a child process, which connections and bridges share. */
interface ChildProperties {

    /** Which of the app's environment variables a child gets. */
    enum EnvironmentMode {
        /** A few harmless ones, such as PATH, HOME and the locale. */
        ALLOWLIST,
        /** All of them, secrets included. */
        INHERIT,
        /** None. */
        NONE
    }

    @Nullable
    EnvironmentMode environment();

    /** Not a {@code Path}, which Spring would first look for on the class path. */
    @Nullable
    String workingDirectory();

    @Nullable
    DataSize maxLineBytes();

    @Nullable
    DataSize maxStderrLineBytes();

    @Nullable
    Duration exitGrace();

    default void applyTo(StdioClientTransport.Builder child, Section section) {
        if (environment() == EnvironmentMode.INHERIT) {
            child.inheritEnvironment();
        } else if (environment() == EnvironmentMode.NONE) {
            child.environment(Map.of());
        }
        section.set("working-directory", workingDirectory(), directory -> child.workingDirectory(Path.of(directory)));
        section.setBytes("max-line-bytes", maxLineBytes(), child::maxLineBytes);
        section.setBytes("max-stderr-line-bytes", maxStderrLineBytes(), child::maxStderrLineBytes);
        section.set("exit-grace", exitGrace(), child::exitGrace);
    }
}
