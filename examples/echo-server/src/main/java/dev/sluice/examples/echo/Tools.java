package dev.sluice.examples.echo;

import dev.sluice.transport.JsonLines;
import dev.sluice.transport.JsonRpcException;
import java.time.Duration;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** The echo server's three tools. Each returns one text item. */
final class Tools {

    private static final long MAX_SLEEP_MILLIS = Duration.ofDays(1).toMillis();

    private Tools() {}

    static ObjectNode list() {
        ObjectNode result = JsonNodeFactory.instance.objectNode();
        ArrayNode tools = result.putArray("tools");
        describe(tools.addObject(), "echo", "Returns the text.", "text", "string");
        describe(tools.addObject(), "sleep", "Answers after that many milliseconds.", "ms", "integer");
        describe(tools.addObject(), "print", "Prints the text with System.out.println.", "text", "string");
        return result;
    }

    static Mono<ObjectNode> call(JsonNode params) {
        String name = params.path("name").asString("");
        JsonNode arguments = params.path("arguments");
        return switch (name) {
            case "echo" -> Mono.just(echo(arguments.path("text")));
            case "sleep" -> sleep(arguments.path("ms"));
            case "print" -> Mono.just(print(arguments.path("text")));
            default ->
                Mono.error(new JsonRpcException(
                        JsonRpcException.INVALID_PARAMS, "Unknown tool: " + JsonLines.quote(name)));
        };
    }

    private static ObjectNode echo(JsonNode text) {
        return text.isString() ? text(text.stringValue()) : failure("\"text\" must be a string");
    }

    private static Mono<ObjectNode> sleep(JsonNode ms) {
        if (!ms.canConvertToLong() || ms.longValue() < 0 || ms.longValue() > MAX_SLEEP_MILLIS) {
            return Mono.just(failure("\"ms\" must be a whole number from 0 to " + MAX_SLEEP_MILLIS));
        }
        return Mono.delay(Duration.ofMillis(ms.longValue())).map(tick -> text("slept"));
    }

    private static ObjectNode print(JsonNode text) {
        if (!text.isString()) {
            return failure("\"text\" must be a string");
        }
        // Harmless here: building the transport has pointed System.out at stderr.
        System.out.println(text.stringValue());
        return text("printed");
    }

    private static ObjectNode text(String text) {
        ObjectNode result = JsonNodeFactory.instance.objectNode();
        result.putArray("content").addObject().put("type", "text").put("text", text);
        return result;
    }

    /** Bad arguments are a tool's failure and not the protocol's, so that a model can read it and try again. */
    private static ObjectNode failure(String text) {
        return text(text).put("isError", true);
    }

    private static void describe(ObjectNode tool, String name, String description, String argument, String type) {
        ObjectNode schema =
                tool.put("name", name).put("description", description).putObject("inputSchema");
        schema.put("type", "object").putObject("properties").putObject(argument).put("type", type);
        schema.putArray("required").add(argument);
    }
}
