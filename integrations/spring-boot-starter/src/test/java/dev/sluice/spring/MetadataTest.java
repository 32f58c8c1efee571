package dev.sluice.spring;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

class MetadataTest {

    private static final List<JsonNode> PROPERTIES = JsonMapper.shared()
            .readTree(Path.of("target/classes/META-INF/spring-configuration-metadata.json"))
            .path("properties")
            .valueStream()
            .toList();

    @Test
    void theIdeHasHelpForEveryProperty() {
        assertThat(PROPERTIES)
                .allSatisfy(property -> assertThat(property.propertyNames()).contains("type", "description"))
                .extracting(property -> property.path("name").asString())
                .contains("sluice.enabled", "sluice.client.connections", "sluice.bridge.servers");
    }

    @Test
    void theDocsListEveryPropertyWithTheDefaultThatTheIdeShows() throws IOException {
        Map<String, String> documented = new TreeMap<>();
        for (String line : Files.readAllLines(Path.of("../../docs/spring-boot.md"))) {
            if (line.matches("\\| `(sluice|management)\\..*")) {
                String[] cells = line.replace("`", "").split("\\|");
                documented.put(cells[1].strip(), cells[2].strip());
            }
        }

        for (JsonNode property : PROPERTIES) {
            String name = property.path("name").asString();
            // Boot gives every endpoint the same few properties, and documents those itself.
            if (!property.path("type").asString().startsWith("java.util.Map")
                    && !name.startsWith("management.endpoint.")) {
                String listed = documented.remove(name);
                assertThat(listed).as(name).isNotBlank();
                if (property.has("defaultValue")) {
                    assertThat(listed)
                            .as(name)
                            .isEqualTo(property.path("defaultValue").asString());
                }
            }
        }
        assertThat(documented)
                .containsOnlyKeys(
                        "sluice.client.connections.NAME.*",
                        "sluice.bridge.servers.NAME.*",
                        "sluice.bridge.servers.NAME.command",
                        "sluice.bridge.servers.NAME.args",
                        "sluice.bridge.servers.NAME.path",
                        "sluice.bridge.defaults.env.VARIABLE");
    }
}
