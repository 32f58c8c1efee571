package dev.sluice.spring;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.reflect.RecordComponent;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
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
            if (!property.path("type").asString().startsWith("java.util.Map")) {
                String name = property.path("name").asString();
                String listed = documented.remove(name);
                assertThat(listed).as(name).isNotBlank();
                if (property.has("defaultValue")) {
                    assertThat(listed)
                            .as(name)
                            .isEqualTo(property.path("defaultValue").asString());
                }
            }
        }
        for (RecordComponent option : BridgeProperties.class.getRecordComponents()) {
            String key = option.getName().replaceAll("[A-Z]", "-$0").toLowerCase(Locale.ROOT);
            assertThat(documented.remove("sluice.bridge.servers.NAME." + key))
                    .as(key)
                    .isNotBlank();
        }
        assertThat(documented).containsOnlyKeys("sluice.client.connections.NAME.*");
    }
}
