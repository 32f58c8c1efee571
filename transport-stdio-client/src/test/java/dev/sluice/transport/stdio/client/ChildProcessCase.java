package dev.sluice.transport.stdio.client;

import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.LinuxOnly;
import dev.sluice.testing.Resources;
import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.Transport;
import dev.sluice.transport.TransportAlreadyClosedException;
import dev.sluice.transport.testkit.internal.Leaks;
import dev.sluice.transport.testkit.internal.RecordingLogger;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/**
 * A test with real children. They run in the test's own directory, by which even an orphan can be found. After each
 * test its transports are closed, and no process, thread or pipe may be left.
 */
@LinuxOnly("sh and /proc")
abstract class ChildProcessCase {

    /** More than a test waits, so that a close which needs this grace fails its test. */
    static final Duration ENDLESS = Duration.ofMinutes(5);

    static final Duration SHORT = Duration.ofMillis(200);

    /** More than a pipe holds. */
    static final int LARGE = 3 * 1024 * 1024;

    final RecordingLogger log = new RecordingLogger();
    Path directory;

    private final List<Transport> transports = new CopyOnWriteArrayList<>();
    private final Set<Thread> threadsBefore = Thread.getAllStackTraces().keySet();
    private List<String> pipesBefore;

    @BeforeEach
    final void noteWhatIsOpen(@TempDir Path temporary) throws IOException {
        directory = temporary.toRealPath();
        pipesBefore = pipes();
    }

    @AfterEach
    final void nothingIsLeft() {
        try {
            transports.forEach(transport -> transport.close().subscribe());
            transports.forEach(transport -> transport.close().block(PATIENCE));
            assertNoProcessIsLeft();
        } finally {
            processes().forEach(ProcessHandle::destroyForcibly);
        }
        awaitNoThreadIsLeft();
        eventually(() -> assertThat(pipes()).isSubsetOf(pipesBefore));
    }

    final void awaitNoThreadIsLeft() {
        Leaks.awaitNoSluiceThreadsBut(threadsBefore);
    }

    /** No waiting: a close ends only when its processes have. */
    final void assertNoProcessIsLeft() {
        assertThat(processes()).map(ProcessHandle::info).isEmpty();
    }

    final List<ProcessHandle> processes() {
        return Scripts.processesIn(directory);
    }

    final StdioClientTransport.Builder command(String... command) {
        return StdioClientTransport.builder(List.of(command))
                .workingDirectory(directory)
                .logger(log);
    }

    final StdioClientTransport.Builder sh(String script) {
        return command(Scripts.command(script).toArray(String[]::new));
    }

    final <T extends Transport> T closedAfterwards(T transport) {
        transports.add(transport);
        return transport;
    }

    final StdioClientTransport build(StdioClientTransport.Builder builder) {
        return closedAfterwards(builder.build());
    }

    final StdioClientTransport start(StdioClientTransport.Builder builder) {
        StdioClientTransport transport = build(builder);
        transport.start().block(PATIENCE);
        return transport;
    }

    final JsonRpcPeer connect(StdioClientTransport.Builder builder) {
        return connect(build(builder));
    }

    /** The peer's request timeout is more than a test waits, so no test passes by way of it. */
    final JsonRpcPeer connect(Transport transport) {
        JsonRpcPeer peer = JsonRpcPeer.builder(transport)
                .requestTimeout(ENDLESS)
                .logger(log)
                .build();
        peer.start().block(PATIENCE);
        return peer;
    }

    static JsonNode call(JsonRpcPeer peer) {
        return peer.request("ping", null).block(PATIENCE);
    }

    /** The exit that a failure names, by itself or as the reason why the transport is closed. */
    static UnexpectedExit exitIn(Throwable failure) {
        Throwable named = failure instanceof TransportAlreadyClosedException ? failure.getCause() : failure;
        assertThat(named).isInstanceOf(UnexpectedExitException.class);
        return ((UnexpectedExitException) named).exit();
    }

    final String read(String file) throws IOException {
        return Files.readString(directory.resolve(file));
    }

    final void awaitFile(String file) {
        eventually(() -> assertThat(directory.resolve(file)).exists());
    }

    final Path program(String file, String content) throws IOException {
        Path path = directory.resolve(file);
        Files.createDirectories(path.getParent());
        Files.writeString(path, content);
        return Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rwx------"));
    }

    private static List<String> pipes() {
        return Resources.descriptors().stream()
                .filter(target -> target.startsWith("pipe:"))
                .toList();
    }

    final void touch(String file) {
        try {
            Files.createFile(directory.resolve(file));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
