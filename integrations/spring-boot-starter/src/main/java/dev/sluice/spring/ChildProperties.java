package dev.sluice.spring;

import java.time.Duration;
import java.util.List;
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
    Boolean optional();

    @Nullable
    Boolean fillArgs();

    @Nullable
    EnvironmentMode environment();

    @Nullable
    List<String> passEnv();

    /** Not a {@code Path}, which Spring would first look for on the class path. */
    @Nullable
    String workingDirectory();

    @Nullable
    DataSize maxLineBytes();

    @Nullable
    Boolean skipLongLines();

    @Nullable
    DataSize maxStderrLineBytes();

    @Nullable
    Duration exitGrace();
}
