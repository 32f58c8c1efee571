package dev.sluice.spring;

import dev.sluice.transport.stdio.client.StdioClientTransport;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What to launch, as the user wrote it. Not a record, whose {@code toString} would show secrets. */
final class Command {

    private final String origin;
    private final List<String> argv = new ArrayList<>();
    private final Map<String, String> env;

    /** The origin says, for a message, where the command is written. */
    Command(String origin, @Nullable String program, @Nullable List<String> args, @Nullable Map<String, String> env) {
        if (program == null || program.isBlank()) {
            throw new SetupException(origin + " has no command", "Set its \"command\" to the program to launch.");
        }
        this.origin = origin;
        this.argv.add(program);
        this.argv.addAll(args == null ? List.of() : args);
        this.env = env == null ? Map.of() : env;
    }

    List<String> argv() {
        return argv;
    }

    Map<String, String> env() {
        return env;
    }

    /** Sluice's own shutdown hook would close the child while the app is still finishing its requests. */
    StdioClientTransport.Builder builder() {
        try {
            StdioClientTransport.Builder builder = StdioClientTransport.builder(argv);
            env.forEach(builder::env);
            return builder.closeOnShutdown(false);
        } catch (IllegalArgumentException refusal) {
            throw new SetupException(origin + " is not valid: " + refusal.getMessage(), "Correct it.", refusal);
        }
    }
}
