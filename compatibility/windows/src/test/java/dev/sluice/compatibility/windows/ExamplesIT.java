package dev.sluice.compatibility.windows;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Finished;
import dev.sluice.testing.Jvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The example client, against the echo server and against server-filesystem behind npx.cmd. */
class ExamplesIT {

    private static final Path ROOT = Path.of("../..").toAbsolutePath().normalize();
    private static final String PACKAGE = "@modelcontextprotocol/server-filesystem";

    /** Below the project's root, so that the server finds its dependencies in the {@code node_modules} there. */
    private static final Path APP = Path.of("target/app").toAbsolutePath();

    /**
     * Installs the server where npx finds it offline. The shim that npm would write for it goes on after a failed
     * {@code goto}, which Wine's cmd.exe does not, so this one is plainer. npx.cmd itself is npm's own.
     */
    @BeforeAll
    static void installTheServer() throws IOException {
        Path installed = APP.resolve("node_modules/" + PACKAGE);
        copy(ROOT.resolve("node_modules/" + PACKAGE), installed);
        Files.writeString(APP.resolve("package.json"), "{\"dependencies\":{\"" + PACKAGE + "\":\"*\"}}");
        Files.writeString(APP.resolve(".npmrc"), "offline=true\nupdate-notifier=false\n");
        Path shims = Files.createDirectories(APP.resolve("node_modules/.bin"));
        Files.writeString(
                shims.resolve("mcp-server-filesystem.cmd"), "@node \"%~dp0../" + PACKAGE + "/dist/index.js\" %*\r\n");
    }

    @Test
    void itCallsTheEchoServer() throws Exception {
        List<String> server = Jvm.jar(ROOT.resolve("examples/echo-server/target/echo-server.jar"));

        assertThat(call("echo", "{'text':'a \\u65e5 b'}", server)).isEqualTo("a 日 b\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"npx", "cmd /c npx"})
    void itReadsAFileThroughNpx(String npx, @TempDir Path temporary) throws Exception {
        Path folder = Files.createDirectory(temporary.resolve("My Files (2) [é]"));
        Path file = Files.writeString(folder.resolve("note.txt"), "données 日本語\n");
        List<String> server = Stream.concat(
                        Stream.of(npx.split(" ")), Stream.of("-y", PACKAGE + "@^2026.1", folder.toString()))
                .toList();

        assertThat(call("read_text_file", "{'path':'" + file.toString().replace('\\', '/') + "'}", server))
                .isEqualTo("données 日本語\n");
    }

    private static String call(String tool, String json, List<String> server) throws Exception {
        ProcessBuilder client = new ProcessBuilder(
                Jvm.jar(ROOT.resolve("examples/client/target/client.jar"), tool, json.replace('\'', '"'), "--"));
        client.command().addAll(server);
        return Finished.run(client.directory(APP.toFile())).output();
    }

    private static void copy(Path from, Path to) throws IOException {
        try (Stream<Path> files = Files.walk(from)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                Path copy = to.resolve(from.relativize(file));
                Files.createDirectories(copy.getParent());
                Files.write(copy, Files.readAllBytes(file));
            }
        }
    }
}
