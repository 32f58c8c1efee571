package dev.sluice.bridge.internal.sharing;

import dev.sluice.bridge.internal.protocol.Mcp;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import tools.jackson.core.JsonPointer;
import tools.jackson.databind.JsonNode;

/** One reading of the child's {@code tools/list}, cut down to which arguments are mirrored into which headers. */
public final class ToolList {

    /** A list is kept at least this long, or a time to live of 0 would cost the child one listing for each call. */
    private static final Duration MIN_AGE = Duration.ofSeconds(1);

    private static final Pattern TOKEN = Pattern.compile("[-!#$%&'*+.^_`|~0-9A-Za-z]+");

    private final Map<String, List<Mirror>> mirrorsByTool = new HashMap<>();
    private final long readNanos;
    private final Duration timeToLive;

    private record Mirror(String header, JsonPointer argument) {}

    /** Reads the {@code result} of each page. */
    ToolList(List<JsonNode> pages, long nowNanos) {
        readNanos = nowNanos;
        for (JsonNode page : pages) {
            for (JsonNode tool : page.path("tools")) {
                List<Mirror> mirrors = new ArrayList<>();
                collect(tool.path("inputSchema"), JsonPointer.empty(), mirrors);
                mirrorsByTool.put(Mcp.text(tool.path("name")), mirrors);
            }
        }
        timeToLive = Duration.ofMillis(pages.stream()
                .mapToLong(page -> page.path("ttlMs").longValue(0))
                .min()
                .orElse(0));
    }

    /** Only a chain of {@code properties} counts; an annotation anywhere else is invalid, and no client sends it. */
    private static void collect(JsonNode schema, JsonPointer path, List<Mirror> mirrors) {
        for (Map.Entry<String, JsonNode> property : schema.path("properties").properties()) {
            JsonPointer argument = path.appendProperty(property.getKey());
            String name = Mcp.text(property.getValue().path("x-mcp-header"));
            if (TOKEN.matcher(name).matches()) {
                mirrors.add(new Mirror("Mcp-Param-" + name, argument));
            }
            collect(property.getValue(), argument, mirrors);
        }
    }

    /** Whether the list is recent enough to check this call. A tool that it lacks may have been added since. */
    boolean isFreshFor(JsonNode params, long nowNanos) {
        Duration age = Duration.ofNanos(nowNanos - readNanos);
        return age.compareTo(MIN_AGE) < 0 || (age.compareTo(timeToLive) < 0 && mirrorsByTool.containsKey(name(params)));
    }

    /** Gives {@code check} the name of each header that the call's tool mirrors, with the argument that it stands for. */
    public void forEachMirror(JsonNode params, BiConsumer<String, JsonNode> check) {
        for (Mirror mirror : mirrorsByTool.getOrDefault(name(params), List.of())) {
            check.accept(mirror.header(), params.path("arguments").at(mirror.argument()));
        }
    }

    private static String name(JsonNode params) {
        return Mcp.text(params.path("name"));
    }
}
