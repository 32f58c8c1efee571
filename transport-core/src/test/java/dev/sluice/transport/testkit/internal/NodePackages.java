package dev.sluice.transport.testkit.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Installs the npm packages that the running module pins in {@code src/test/node}. */
public final class NodePackages {

    private static final Path SOURCE = Path.of("src/test/node");
    private static final Path TARGET = Path.of("target/node").toAbsolutePath();

    private NodePackages() {}

    /**
     * Returns the directory that holds {@code node_modules} and a copy of the files in {@code src/test/node}.
     */
    public static synchronized Path install() {
        requireNode();
        try {
            Files.createDirectories(TARGET);
            try (var files = Files.list(SOURCE)) {
                for (Path file : files.filter(Files::isRegularFile).toList()) {
                    Files.copy(file, TARGET.resolve(file.getFileName()), StandardCopyOption.REPLACE_EXISTING);
                }
            }
            Path lock = TARGET.resolve("package-lock.json");
            Path installed = TARGET.resolve("installed-lock.json");
            if (!Files.exists(installed) || Files.mismatch(lock, installed) >= 0) {
                npmCi();
                Files.copy(lock, installed, StandardCopyOption.REPLACE_EXISTING);
            }
            return TARGET;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Without Node the calling test is skipped, or in CI failed. */
    public static void requireNode() {
        if (!hasNpm()) {
            String message = "Node and npm are not on the PATH, so this test cannot run";
            assertThat(System.getenv("CI")).as(message).isNotEqualTo("true");
            System.err.println("Skipped: " + message);
            assumeTrue(false, message);
        }
    }

    private static void npmCi() throws IOException {
        Path log = TARGET.resolve("npm.log");
        ProcessBuilder npm = new ProcessBuilder("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
                .directory(TARGET.toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile());
        boolean installed = succeeds(npm);
        assertThat(installed).as("npm ci: %s", Files.readString(log)).isTrue();
    }

    private static boolean hasNpm() {
        try {
            return succeeds(
                    new ProcessBuilder(List.of("npm", "--version")).redirectOutput(ProcessBuilder.Redirect.DISCARD));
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
