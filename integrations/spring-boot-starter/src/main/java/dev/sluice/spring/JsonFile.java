package dev.sluice.spring;

import java.io.IOException;
import org.springframework.core.io.Resource;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.TokenStreamLocation;
import tools.jackson.core.io.JsonStringEncoder;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonReadFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/**
 * Reads JSON as people and their editors save it. Numbers and booleans become strings, spelt as in the file, since
 * {@code 1.10} must reach a command line as it was written. No message quotes a value, which may be a secret.
 */
final class JsonFile {

    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;
    private static final JsonFactory JSON = JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_JAVA_COMMENTS, JsonReadFeature.ALLOW_TRAILING_COMMA)
            .build();

    private final Resource resource;
    private final String property;

    /** The property is the one that names the file. */
    JsonFile(Resource resource, String property) {
        this.property = property;
        this.resource = resource;
    }

    JsonNode read() {
        try (JsonParser parser = JSON.createParser(ObjectReadContext.empty(), bytes())) {
            if (parser.nextToken() == null) {
                throw new SetupException(this + " is empty", "Write {\"mcpServers\": {}} if there are no servers.");
            }
            JsonNode root = value(parser);
            if (parser.nextToken() != null) {
                throw new SetupException(
                        this + " goes on after its JSON value" + at(parser.currentTokenLocation()),
                        "Put all servers in one object.");
            }
            return root;
        } catch (JacksonException quotesTheInput) {
            TokenStreamLocation location = quotesTheInput.getLocation();
            throw new SetupException(
                    this + " is not valid JSON" + (location == null ? "" : at(location)),
                    "Look there for a missing comma, bracket or straight double quote, or a backslash that is not"
                            + " doubled. Save the file as UTF-8.");
        }
    }

    private JsonNode value(JsonParser parser) {
        if (parser.hasToken(JsonToken.START_ARRAY)) {
            ArrayNode array = NODES.arrayNode();
            while (parser.nextToken() != JsonToken.END_ARRAY) {
                array.add(value(parser));
            }
            return array;
        }
        if (parser.hasToken(JsonToken.START_OBJECT)) {
            ObjectNode object = NODES.objectNode();
            for (String key = parser.nextName(); key != null; key = parser.nextName()) {
                if (object.has(key)) {
                    throw new SetupException(
                            this + " repeats the key " + quote(key) + at(parser.currentTokenLocation()),
                            "Remove or rename one of the two.");
                }
                parser.nextToken();
                object.set(key, value(parser));
            }
            return object;
        }
        return parser.hasToken(JsonToken.VALUE_NULL) ? NODES.nullNode() : NODES.stringNode(parser.getString());
    }

    private byte[] bytes() {
        try {
            return resource.getContentAsByteArray();
        } catch (IOException e) {
            throw new SetupException(
                    this + " cannot be read: " + e.getMessage(),
                    "Check " + property + ". A path on disk starts with \"file:\".",
                    e);
        }
    }

    private static String at(TokenStreamLocation location) {
        return " at line " + location.getLineNr() + ", column " + location.getColumnNr();
    }

    /** Writes a name as a JSON string, so that it stays on one line of a log. */
    static String quote(String name) {
        StringBuilder quoted = new StringBuilder("\"");
        JsonStringEncoder.getInstance().quoteAsString(name, quoted);
        return quoted.append('"').toString();
    }

    @Override
    public String toString() {
        return "The mcpServers " + resource.getDescription();
    }
}
