package dev.sluice.spring;

import dev.sluice.spring.ChildProperties.EnvironmentMode;
import dev.sluice.transport.stdio.client.StdioClientTransport;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;

/** What to launch, as the user wrote it. Not a record, whose {@code toString} would show secrets. */
final class Command {

    /** The limit of the SDK's own transports. It is repeated here, since a bridge runs without the SDK. */
    static final int DEFAULT_MAX_LINE_BYTES = 16 * 1024 * 1024;

    private final String origin;
    private final List<String> argv;
    private final Map<String, String> env;
    private final @Nullable Path directory;

    /** The origin says, for a message, where the command is written. */
    Command(String origin, List<String> argv, Map<String, String> env, @Nullable Path directory) {
        if (argv.isEmpty() || argv.get(0).isBlank()) {
            throw new SetupException(origin + " has no command", "Set its \"command\" to the program to launch.");
        }
        this.origin = origin;
        this.argv = argv;
        this.env = env;
        this.directory = directory;
    }

    static Command of(String origin, @Nullable String program, @Nullable List<String> args, Map<String, String> env) {
        List<String> argv = new ArrayList<>();
        argv.add(program == null ? "" : program);
        argv.addAll(args == null ? List.of() : args);
        return new Command(origin, argv, env, null);
    }

    List<String> argv() {
        return argv;
    }

    Map<String, String> env() {
        return env;
    }

    @Nullable
    Path directory() {
        return directory;
    }

    Command withEnv(Map<String, String> replacement) {
        return new Command(origin, argv, replacement, directory);
    }

    /** Gives a new builder, with the starter's defaults and then the properties. */
    <P extends ChildProperties> StdioClientTransport.Builder builder(
            Settings<P> settings, int defaultMaxLineBytes, Logger log) {
        StdioClientTransport.Builder child = checkedBuilder()
                // Sluice's own shutdown hook would close the child while the app is still finishing its requests.
                .closeOnShutdown(false)
                .logger(log)
                .maxLineBytes(defaultMaxLineBytes)
                .skipLongLines(settings.get(P::skipLongLines).orElse(true));
        EnvironmentMode mode = settings.get(P::environment).orElse(EnvironmentMode.ALLOWLIST);
        if (mode == EnvironmentMode.INHERIT) {
            child.inheritEnvironment();
        } else if (mode == EnvironmentMode.NONE) {
            child.environment(Map.of());
        }
        settings.addEach("pass-env", P::passEnv, names -> child.passEnv(names.toArray(String[]::new)));
        if (directory != null && !settings.isOwn(P::workingDirectory)) {
            child.workingDirectory(directory);
        } else {
            settings.set("working-directory", P::workingDirectory, path -> child.workingDirectory(Path.of(path)));
        }
        if (settings.get(P::maxStderrLineBytes).isEmpty()) {
            child.readableStderr(true);
        }
        settings.setBytes("max-stderr-line-bytes", P::maxStderrLineBytes, child::maxStderrLineBytes);
        settings.setBytes("max-line-bytes", P::maxLineBytes, child::maxLineBytes);
        settings.set("exit-grace", P::exitGrace, child::exitGrace);
        return child;
    }

    private StdioClientTransport.Builder checkedBuilder() {
        try {
            StdioClientTransport.Builder builder = StdioClientTransport.builder(argv);
            env.forEach(builder::env);
            return builder;
        } catch (IllegalArgumentException refusal) {
            throw new SetupException(origin + " is not valid: " + refusal.getMessage(), "Correct it.", refusal);
        }
    }
}
