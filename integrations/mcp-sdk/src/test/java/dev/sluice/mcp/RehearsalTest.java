package dev.sluice.mcp;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.JsonLines;
import io.modelcontextprotocol.json.McpJsonDefaults;
import org.junit.jupiter.api.Test;

class RehearsalTest {

    /** Its thread keeps quiet about a failure, so nothing else would show one. */
    @Test
    void theMadeUpHandshakeGoesThroughTheMapper() {
        Rehearsal rehearsal = new Rehearsal(McpJsonDefaults.getMapper());

        assertThat(JsonLines.decode(rehearsal.handshake()).path("serverInfo"))
                .isEqualTo(Wire.json("{'name':'a','version':'1'}"));
    }
}
