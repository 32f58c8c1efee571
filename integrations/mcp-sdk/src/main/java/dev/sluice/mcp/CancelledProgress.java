package dev.sluice.mcp;

import java.util.LinkedHashSet;
import java.util.Set;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/**
 * Remembers the progress tokens of the latest cancelled calls. A sync handler may outlive its cancellation, and the
 * token is all that ties the progress it goes on reporting to its call.
 */
final class CancelledProgress {

    private static final int MAX_TOKENS = 4096;
    private static final int MAX_TOKEN_CHARS = 128;
    private static final String TOKEN = "progressToken";

    private final Set<String> tokens = new LinkedHashSet<>();

    /** Returns the call with these params, changed so that cancelling it silences its progress. */
    <T> Mono<T> watch(JsonNode params, Mono<T> call) {
        JsonNode token = params.path("_meta").path(TOKEN);
        if (!isToken(token)) {
            return call;
        }
        String key = key(token);
        forget(key);
        return call.doOnCancel(() -> remember(key));
    }

    /** Tells whether a progress notification with these params belongs to a cancelled call. */
    synchronized boolean silences(JsonNode params) {
        JsonNode token = params.path(TOKEN);
        return isToken(token) && tokens.contains(key(token));
    }

    private synchronized void remember(String key) {
        tokens.add(key);
        if (tokens.size() > MAX_TOKENS) {
            tokens.remove(tokens.iterator().next());
        }
    }

    private synchronized void forget(String key) {
        tokens.remove(key);
    }

    private static boolean isToken(JsonNode token) {
        return token.isString() || token.isNumber();
    }

    /** The other side chooses the token, so its length must not decide how much is kept. */
    private static String key(JsonNode token) {
        String text = (token.isString() ? '"' : '#') + token.asString();
        return text.length() <= MAX_TOKEN_CHARS ? text : text.substring(0, MAX_TOKEN_CHARS) + text.hashCode();
    }
}
