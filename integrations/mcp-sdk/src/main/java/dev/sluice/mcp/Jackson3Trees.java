package dev.sluice.mcp;

import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.jackson3.JacksonMcpJsonMapper;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.Base64Variants;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** A short cut for an SDK on Jackson 3, whose mapper can build Sluice's trees with no copy in between. */
final class Jackson3Trees {

    /** Compared by name, since the class is missing where the SDK runs on Jackson 2. */
    private static final String WRAPPER = "io.modelcontextprotocol.json.jackson3.JacksonMcpJsonMapper";

    private final @Nullable JsonMapper jackson;

    Jackson3Trees(McpJsonMapper mapper) {
        JsonMapper found =
                mapper.getClass().getName().equals(WRAPPER) ? ((JacksonMcpJsonMapper) mapper).getJsonMapper() : null;
        this.jackson = found != null && writesBytesAsSluiceDoes(found) ? found : null;
    }

    /** Returns null if the value must take the long way, which also reports what cannot be written at all. */
    @Nullable
    JsonNode tryTree(Object value) {
        try {
            return jackson == null ? null : jackson.valueToTree(value);
        } catch (JacksonException unsupported) {
            // Jackson's tree builder refuses some things that its other generators take, such as a DoubleAdder.
            return null;
        }
    }

    /** Bytes stay bytes in a tree. */
    private static boolean writesBytesAsSluiceDoes(JsonMapper jackson) {
        return jackson.serializationConfig().getBase64Variant().equals(Base64Variants.getDefaultVariant());
    }
}
