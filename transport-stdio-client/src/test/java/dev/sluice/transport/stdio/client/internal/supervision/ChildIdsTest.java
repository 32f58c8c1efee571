package dev.sluice.transport.stdio.client.internal.supervision;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class ChildIdsTest {

    @ParameterizedTest
    @ValueSource(
            strings = {"0", "-7", "1.50", "1e-30", "123456789012345678901234567890", "''", "'a\\nb'", "'sluice:2:n0'"})
    void anyIdComesBackToItsChildAsItWas(String text) {
        JsonNode id = json("{'id':" + text + "}").get("id");
        for (long generation : new long[] {1, 2, 1000}) {
            ChildIds.Origin origin = ChildIds.origin(ChildIds.forCaller(generation, id));

            assertThat(origin.generation()).isEqualTo(generation);
            assertThat(origin.id()).hasToString(id.toString());
        }
    }
}
