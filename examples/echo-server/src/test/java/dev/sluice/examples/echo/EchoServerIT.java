package dev.sluice.examples.echo;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Finished;
import dev.sluice.testing.Jvm;
import dev.sluice.testing.NodePackages;
import dev.sluice.transport.JsonLines;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EchoServerIT {

    @ParameterizedTest
    @CsvSource(
            quoteCharacter = '`',
            value = {"session,null", "stateless,'2026-07-28'"})
    void theOfficialTypeScriptClientWorksWithItInEitherEra(String era, String version) throws Exception {
        List<String> command = new ArrayList<>(
                List.of("node", NodePackages.script("client.mjs").toString(), era));
        command.addAll(Jvm.jar(Path.of("target/echo-server.jar")));

        String seen = Finished.run(new ProcessBuilder(command)).output();

        assertThat(JsonLines.decode(UTF_8.encode(seen))).isEqualTo(json("""
                {'version':%s, 'tools':['echo','sleep','print'], 'unchanged':200,
                 'others':['slept','printed'], 'unknown':-32602, 'errors':[]}""".formatted(version)));
    }
}
