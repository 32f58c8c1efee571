package dev.sluice.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.transport.JsonLines;
import java.nio.ByteBuffer;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** JSON for tests, written with single quotes. */
public final class Messages {

    public static final String SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId";

    private Messages() {}

    public static ObjectNode json(String template, Object... values) {
        return parse(template.formatted(values).replace('\'', '"'));
    }

    public static ObjectNode parse(String text) {
        return (ObjectNode) JsonLines.decode(ByteBuffer.wrap(text.getBytes(UTF_8)));
    }

    public static ObjectNode initialize() {
        return request(
                0,
                "initialize",
                "{'protocolVersion':'2025-11-25','capabilities':{},'clientInfo':{'name':'t','version':'1'}}");
    }

    public static ObjectNode request(Object id, String method, String params) {
        return json("{'jsonrpc':'2.0','id':%s,'method':'%s','params':%s}", id, method, params);
    }

    /** A request of revision 2026-07-28. */
    public static ObjectNode stateless(Object id, String method, String params) {
        ObjectNode request = request(id, method, params);
        meta(request)
                .put("io.modelcontextprotocol/protocolVersion", "2026-07-28")
                .putObject("io.modelcontextprotocol/clientCapabilities");
        return request;
    }

    public static ObjectNode meta(ObjectNode request) {
        return request.withObjectProperty("params").withObjectProperty("_meta");
    }

    public static ObjectNode notification(String method, String params, Object... values) {
        return json("{'jsonrpc':'2.0','method':'%s','params':%s}", method, params.formatted(values));
    }

    public static ObjectNode result(Object id, String result) {
        return json("{'jsonrpc':'2.0','id':%s,'result':%s}", id, result);
    }

    public static ObjectNode error(Object id, int code) {
        return json("{'jsonrpc':'2.0','id':%s,'error':{'code':%d,'message':'no'}}", id, code);
    }

    public static String errorMessage(JsonNode response) {
        return response.at("/error/message").asString();
    }
}
