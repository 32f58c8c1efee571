package dev.sluice.examples.gateway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Jvm;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The packaged gateway on a free port, run from the project's root as its README says. */
final class RunningGateway implements AutoCloseable {

    static final Duration PATIENCE = Duration.ofMinutes(2);

    private static final Pattern PORT = Pattern.compile("started on port (\\d+)");

    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final Path logFile;
    private final Process process;

    RunningGateway(Path root, Path logFile, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(Jvm.jar(Path.of("target", "gateway.jar"), arguments));
        command.add("--server.port=0");
        this.logFile = logFile;
        this.process = new ProcessBuilder(command)
                .directory(root.toFile())
                .redirectErrorStream(true)
                .redirectOutput(logFile.toFile())
                .start();
    }

    /** Waits until the gateway has started. */
    String url() throws IOException {
        await().pollDelay(Duration.ZERO)
                .atMost(PATIENCE)
                .until(() -> !process.isAlive() || log().contains("Started Gateway"));
        Matcher port = PORT.matcher(log());
        assertThat(port.find()).as("a port in the log: %s", log()).isTrue();
        return "http://127.0.0.1:" + port.group(1);
    }

    String log() throws IOException {
        return new String(Files.readAllBytes(logFile), StandardCharsets.UTF_8);
    }

    /** An empty key sends no credentials. */
    HttpResponse<String> send(String method, String path, String key) throws IOException, InterruptedException {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url() + path))
                .timeout(PATIENCE)
                .method(method, HttpRequest.BodyPublishers.noBody());
        if (!key.isEmpty()) {
            request.header("Authorization", "Bearer " + key);
        }
        return http.send(request.build(), HttpResponse.BodyHandlers.ofString());
    }

    @Override
    public void close() throws InterruptedException {
        List<ProcessHandle> children = process.descendants().toList();
        process.destroy();
        process.waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS);
        process.destroyForcibly();
        // Windows has no SIGTERM, so there the gateway cannot end them.
        children.forEach(ProcessHandle::destroyForcibly);
    }
}
