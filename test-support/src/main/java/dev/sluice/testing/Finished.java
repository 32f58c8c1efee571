package dev.sluice.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;

/** A program that has run to its end, with no input. */
public record Finished(int exitCode, String stdout, String stderr) {

    public static Finished run(ProcessBuilder program) throws IOException, InterruptedException {
        Path stdout = Files.createTempFile("stdout", null);
        Path stderr = Files.createTempFile("stderr", null);
        Process process = program.redirectOutput(stdout.toFile())
                .redirectError(stderr.toFile())
                .start();
        try {
            process.getOutputStream().close();
            assertThat(process.waitFor(55, TimeUnit.SECONDS))
                    .as("it ends before a request could time out")
                    .isTrue();
            return new Finished(process.exitValue(), Files.readString(stdout), Files.readString(stderr));
        } finally {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly();
            Files.delete(stdout);
            Files.delete(stderr);
        }
    }

    /** What it printed, given that it succeeded. */
    public String output() {
        assertThat(exitCode).as(stderr).isZero();
        return stdout;
    }
}
