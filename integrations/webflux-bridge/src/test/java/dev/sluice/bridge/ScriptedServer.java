package dev.sluice.bridge;

import static dev.sluice.bridge.Messages.SUBSCRIPTION;
import static dev.sluice.bridge.Messages.error;
import static dev.sluice.bridge.Messages.json;
import static dev.sluice.bridge.Messages.meta;
import static dev.sluice.bridge.Messages.notification;
import static dev.sluice.bridge.Messages.result;

import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Predicate;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Plays the routine part of a server of one era: the handshake, the lists and the subscriptions. Every other message
 * is left to the test, which receives it from the {@link #child}.
 */
final class ScriptedServer {

    static final String CAPABILITIES = """
            {'tools':{'listChanged':true},'prompts':{},'resources':{'subscribe':true},'logging':{},'tasks':{'list':{}},
             'experimental':{'x':{}},'extensions':{'io.modelcontextprotocol/tasks':{},'io.modelcontextprotocol/ui':{}}}""";
    static final String INFO = "{'name':'scripted','version':'7'}";

    final FakeChild child;

    /** The messages that the script has dealt with. */
    final List<JsonNode> handled = new CopyOnWriteArrayList<>();

    volatile String tools = "[{'name':'open'},{'name':'secret'}]";

    private final Era era;
    private final Map<JsonNode, JsonNode> filterByListen = new ConcurrentHashMap<>();

    enum Era {
        OLDER,
        NEWER
    }

    private ScriptedServer(FakeChild child, Era era) {
        this.child = child;
        this.era = era;
    }

    /** Has each child of the bridge play a server of this era. The queue gives them in the order of their launch. */
    static BlockingQueue<ScriptedServer> playEachChild(TestBridge test, Era era) {
        BlockingQueue<ScriptedServer> servers = new LinkedBlockingQueue<>();
        test.onLaunch = child -> {
            ScriptedServer server = new ScriptedServer(child, era);
            child.script = server::handle;
            servers.add(server);
        };
        return servers;
    }

    List<JsonNode> handled(String method) {
        return handled.stream()
                .filter(message -> message.path("method").asString().equals(method))
                .toList();
    }

    /** How many listens are open. */
    int listens() {
        return filterByListen.size();
    }

    void changeTools() {
        announce("notifications/tools/list_changed", "{}", filter -> filter.has("toolsListChanged"));
    }

    void update(String uri) {
        announce(
                "notifications/resources/updated",
                "{'uri':'" + uri + "'}",
                filter -> filter.path("resourceSubscriptions")
                        .valueStream()
                        .anyMatch(wanted -> wanted.asString().equals(uri)));
    }

    private void announce(String method, String params, Predicate<JsonNode> isWanted) {
        if (era == Era.OLDER) {
            child.say(notification(method, params));
        }
        filterByListen.forEach((id, filter) -> {
            if (isWanted.test(filter)) {
                sayOnListen(id, notification(method, params));
            }
        });
    }

    private void sayOnListen(JsonNode id, ObjectNode notification) {
        meta(notification).set(SUBSCRIPTION, id);
        child.say(notification);
    }

    private boolean handle(JsonNode message) {
        Runnable action = era == Era.OLDER ? asOlder(message) : asNewer(message);
        if (action != null) {
            handled.add(message);
            action.run();
        }
        return action != null;
    }

    private Runnable asOlder(JsonNode message) {
        JsonNode id = message.get("id");
        return switch (message.path("method").asString("")) {
            case "server/discover" -> () -> child.say(error(id, -32601));
            case "initialize" ->
                answer(id, "{'protocolVersion':'2025-11-25','capabilities':%s,'serverInfo':%s,'instructions':'Hi'}");
            case "notifications/initialized" -> () -> {};
            case "resources/subscribe" ->
                message.at("/params/uri").asString().equals("x:refused")
                        ? () -> child.say(error(id, -32602))
                        : answer(id, "{}");
            case "resources/unsubscribe" -> answer(id, "{}");
            case "tools/list" -> answer(id, "{'tools':" + tools + "}");
            case "prompts/list" -> answer(id, "{'prompts':[]}");
            default -> null;
        };
    }

    private Runnable asNewer(JsonNode message) {
        JsonNode id = message.get("id");
        String complete = "'resultType':'complete','ttlMs':60000,'cacheScope':'public'";
        return switch (message.path("method").asString("")) {
            case "initialize" -> () -> child.say(error(id, -32601));
            case "server/discover" ->
                answer(
                        id,
                        "{" + complete + ",'supportedVersions':['2026-07-28'],'capabilities':%s,'instructions':'Hi',"
                                + "'_meta':{'io.modelcontextprotocol/serverInfo':%s}}");
            case "subscriptions/listen" ->
                () -> {
                    JsonNode wanted = message.at("/params/notifications");
                    JsonNode filter = wanted.toString().contains("x:refused") ? json("{}") : wanted;
                    filterByListen.put(id, filter);
                    sayOnListen(
                            id,
                            notification("notifications/subscriptions/acknowledged", "{'notifications':%s}", filter));
                };
            case "notifications/cancelled" ->
                filterByListen.containsKey(message.at("/params/requestId"))
                        ? () -> filterByListen.remove(message.at("/params/requestId"))
                        : null;
            case "tools/list" -> answer(id, "{" + complete + ",'tools':" + tools + "}");
            case "prompts/list" -> answer(id, "{" + complete + ",'prompts':[]}");
            default -> null;
        };
    }

    private Runnable answer(JsonNode id, String template) {
        return () -> child.say(result(id, template.formatted(CAPABILITIES, INFO)));
    }
}
