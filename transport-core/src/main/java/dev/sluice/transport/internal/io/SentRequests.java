package dev.sluice.transport.internal.io;

import dev.sluice.transport.internal.codec.Envelopes;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** The requests that a client has sent and that have no response yet, so that a faulty reply can be tied to one. */
final class SentRequests {

    /** Past this many, further requests are not noted. Only a caller that never cancels can reach it. */
    private static final int MAX_OPEN = 100_000;

    private static final int MAX_ENDED = 4096;
    private static final Pattern INTEGER = Pattern.compile("0|-?[1-9][0-9]{0,17}");

    /** One request. It is compared by identity, since its id may be used again. */
    static final class Sent {

        final JsonNode id;
        final String method;
        private final Object key;
        private final AtomicBoolean suspected = new AtomicBoolean();

        private Sent(JsonNode id, Object key, String method) {
            this.id = id;
            this.key = key;
            this.method = method;
        }

        /** Returns true the first time. */
        boolean suspect() {
            return !suspected.getAndSet(true);
        }
    }

    private enum End {
        CANCELLED,
        ANSWERED_FOR_THE_SERVER
    }

    private final Map<Object, Sent> open = new ConcurrentHashMap<>();

    /** The latest requests that ended with no response from the server, which may still send one. */
    private final Map<Object, End> ended = Collections.synchronizedMap(new LinkedHashMap<>());

    private volatile boolean anyEnded;

    void sending(JsonNode message) {
        String method = Envelopes.method(message);
        JsonNode id = message.get("id");
        Object key = Envelopes.key(id);
        if (method != null && key != null && open.size() < MAX_OPEN) {
            if (anyEnded) {
                ended.remove(key);
            }
            open.put(key, new Sent(Objects.requireNonNull(id), key, method));
        } else if (Envelopes.CANCELLED.equals(method)) {
            Object cancelled = Envelopes.key(message.path("params").get("requestId"));
            if (cancelled != null && open.remove(cancelled) != null) {
                remember(cancelled, End.CANCELLED);
            }
        }
    }

    void refused(JsonNode message) {
        Object key = Envelopes.key(message.get("id"));
        if (key != null && Envelopes.method(message) != null) {
            open.remove(key);
        }
    }

    /** The open request with this id. The string "1" stands for the number 1 and the reverse, if it names no other. */
    @Nullable
    Sent find(@Nullable JsonNode id) {
        Object key = Envelopes.key(id);
        if (key == null) {
            return null;
        }
        Sent exact = open.get(key);
        return exact != null || ended.containsKey(key) ? exact : open.get(otherSpelling(key));
    }

    List<Sent> all() {
        return List.copyOf(open.values());
    }

    void answered(Sent request) {
        open.remove(request.key, request);
    }

    /** Returns false if the request has been answered or cancelled meanwhile. */
    boolean answerForServer(Sent request) {
        boolean wasOpen = open.remove(request.key, request);
        if (wasOpen) {
            remember(request.key, End.ANSWERED_FOR_THE_SERVER);
        }
        return wasOpen;
    }

    boolean wasAnsweredForServer(@Nullable JsonNode id) {
        return ended.get(Envelopes.key(id)) == End.ANSWERED_FOR_THE_SERVER;
    }

    private void remember(Object key, End end) {
        anyEnded = true;
        synchronized (ended) {
            ended.put(key, end);
            if (ended.size() > MAX_ENDED) {
                ended.remove(ended.keySet().iterator().next());
            }
        }
    }

    private static Object otherSpelling(Object key) {
        if (key instanceof String text) {
            return INTEGER.matcher(text).matches() ? Long.valueOf(text) : text;
        }
        return key.toString();
    }
}
