package dev.sluice.bridge;

import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Keeps the shared child's {@link ToolList} current, asking for it only when a call needs it. */
final class ToolCatalog {

    private static final int MAX_PAGES = 1000;

    private final Function<ObjectNode, Mono<JsonNode>> child;
    private final Options options;

    // Guarded by this.
    private @Nullable ToolList latest;
    private @Nullable Mono<ToolList> listing;
    private long generation;
    private long latestGeneration;

    ToolCatalog(Function<ObjectNode, Mono<JsonNode>> child, Options options) {
        this.child = child;
        this.options = options;
    }

    /** Fails with a {@link Refusal} unless the {@code Mcp-Param} headers agree with these parameters of a call. */
    Mono<Void> check(JsonNode params, MirroredHeaders headers) {
        return listFor(params).doOnNext(list -> list.check(params, headers)).then();
    }

    /** The tools may have changed, also since a listing that is under way began. */
    synchronized void invalidate() {
        generation++;
        listing = null;
    }

    private synchronized Mono<ToolList> listFor(JsonNode params) {
        if (latest != null && latestGeneration == generation && latest.isFreshFor(params, options.now())) {
            return Mono.just(latest);
        }
        if (listing == null) {
            long began = generation;
            listing = list().doOnNext(list -> store(list, began))
                    .onErrorResume(failure -> fallBack(failure, began))
                    .cache();
        }
        return listing;
    }

    private Mono<ToolList> list() {
        return page(null)
                .expand(page -> page.path("nextCursor").isString() ? page(page.get("nextCursor")) : Mono.empty())
                .index((index, page) -> {
                    if (index >= MAX_PAGES) {
                        throw new IllegalStateException("it has over " + MAX_PAGES + " pages");
                    }
                    return page;
                })
                .collectList()
                .map(pages -> new ToolList(pages, options.now()))
                .timeout(options.probeTimeout());
    }

    private Mono<JsonNode> page(@Nullable JsonNode cursor) {
        ObjectNode request = Mcp.ownRequest(Mcp.LIST_TOOLS);
        if (cursor != null) {
            request.withObjectProperty("params").set("cursor", cursor);
        }
        return child.apply(request).map(response -> {
            if (response.has("error") && Mcp.errorCode(response) != Mcp.METHOD_NOT_FOUND) {
                throw new IllegalStateException(Mcp.quote(response));
            }
            return response.path("result");
        });
    }

    private synchronized void store(ToolList list, long began) {
        if (began == generation) {
            listing = null;
        }
        if (began >= latestGeneration) {
            latest = list;
            latestGeneration = began;
        }
    }

    /** An old list is better than none. With none, the call is refused rather than let through unchecked. */
    private Mono<ToolList> fallBack(Throwable failure, long began) {
        ToolList old;
        synchronized (this) {
            if (began == generation) {
                listing = null;
            }
            old = latest;
        }
        if (failure instanceof Refusal) {
            return Mono.error(failure);
        }
        options.logger().warn("Could not read the shared child's tools/list: {}", failure.getMessage());
        return old != null
                ? Mono.just(old)
                : Mono.error(new Refusal(502, "The MCP server did not list its tools, so headers cannot be checked"));
    }
}
