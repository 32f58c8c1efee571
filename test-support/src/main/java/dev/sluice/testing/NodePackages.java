package dev.sluice.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/** Installs the npm packages that the project's one {@code package-lock.json} pins. */
public final class NodePackages {

    private static final String INSTALLER = "config/npm-install.mjs";

    private NodePackages() {}

    /** Returns the project's root, which holds {@code node_modules}. Any script below it can import from there. */
    public static synchronized Path install() {
        requireNode();
        Path root = Path.of("").toAbsolutePath();
        while (!Files.exists(root.resolve(INSTALLER))) {
            root = Objects.requireNonNull(root.getParent(), "The test does not run inside the project");
        }
        try {
            Path log = Files.createDirectories(Path.of("target")).resolve("npm.log");
            boolean installed =
                    succeeds(new ProcessBuilder("node", root.resolve(INSTALLER).toString())
                            .redirectErrorStream(true)
                            .redirectOutput(log.toFile()));
            assertThat(installed).as("npm ci: %s", Files.readString(log)).isTrue();
            return root;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns a script in the running module's {@code src/test/node}, with the packages installed. */
    public static Path script(String name) {
        install();
        return Path.of("src/test/node", name).toAbsolutePath();
    }

    /** Without Node the calling test is skipped, or in CI failed. */
    public static void requireNode() {
        if (!hasNode()) {
            String message = "Node is not on the PATH, so this test cannot run";
            assertThat(System.getenv("CI")).as(message).isNotEqualTo("true");
            System.err.println("Skipped: " + message);
            assumeTrue(false, message);
        }
    }

    private static boolean hasNode() {
        try {
            return succeeds(new ProcessBuilder("node", "--version").redirectOutput(ProcessBuilder.Redirect.DISCARD));
        } catch (IOException notInstalled) {
            return false;
        }
    }

    private static boolean succeeds(ProcessBuilder command) throws IOException {
        Process process = command.start();
        try {
            return process.waitFor(5, TimeUnit.MINUTES) && process.exitValue() == 0;
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        } finally {
            process.destroyForcibly();
        }
    }
}
