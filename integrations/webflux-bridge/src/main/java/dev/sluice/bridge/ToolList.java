package dev.sluice.bridge;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import tools.jackson.core.JsonPointer;
import tools.jackson.databind.JsonNode;

/** One reading of the child's {@code tools/list}, cut down to which arguments are mirrored into which headers. */
final class ToolList {

    /** Spares the child a listing for each call when its time to live is 0. */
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

    /** Whether the list may judge a call to this tool. A tool that it lacks may have been added since. */
    boolean isFreshFor(JsonNode params, long nowNanos) {
        Duration age = Duration.ofNanos(nowNanos - readNanos);
        return age.compareTo(MIN_AGE) < 0 || (age.compareTo(timeToLive) < 0 && mirrorsByTool.containsKey(name(params)));
    }

    /** Throws a {@link Refusal} unless the headers agree with the arguments of the call. */
    void check(JsonNode params, MirroredHeaders headers) {
        for (Mirror mirror : mirrorsByTool.getOrDefault(name(params), List.of())) {
            headers.check(mirror.header(), params.path("arguments").at(mirror.argument()));
        }
    }

    private static String name(JsonNode params) {
        return Mcp.text(params.path("name"));
    }
}
