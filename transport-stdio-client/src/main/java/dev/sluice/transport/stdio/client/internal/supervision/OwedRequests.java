package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.JsonRpcException;
import dev.sluice.transport.internal.codec.Envelopes;
import dev.sluice.transport.internal.codec.ExitData;
import dev.sluice.transport.internal.text.SafeText;
import dev.sluice.transport.stdio.client.UnexpectedExit;
import dev.sluice.transport.stdio.client.UnexpectedExitException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** The requests that one child has been sent and has not answered. */
final class OwedRequests {

    /** A request, whose one outcome is a response or a failed send: whichever claims it first. */
    record Owed(JsonNode id, String method, @Nullable JsonNode setting, AtomicBoolean claimed) {

        boolean claim() {
            return !claimed.getAndSet(true);
        }
    }

    private final Map<Object, Owed> owed = new LinkedHashMap<>();
    private long owingSince;

    /** A request was cancelled, and the child has written no message since. */
    private volatile boolean owesSignOfLife;

    /** Notes a request, or returns null if its id is not one that a response could name. */
    synchronized @Nullable Owed add(JsonNode id, String method, @Nullable JsonNode setting) {
        Object key = Envelopes.key(id);
        if (key == null) {
            return null;
        }
        if (!owesAnAnswer()) {
            owingSince = System.nanoTime();
        }
        Owed request = new Owed(id, method, setting, new AtomicBoolean());
        owed.put(key, request);
        return request;
    }

    /** The {@code System.nanoTime()} since which the child has owed some answer without a break, if it owes one. */
    synchronized OptionalLong owingSince() {
        return owesAnAnswer() ? OptionalLong.of(owingSince) : OptionalLong.empty();
    }

    /** A listen request is answered only when its stream ends. */
    private boolean owesAnAnswer() {
        for (Owed request : owed.values()) {
            if (!request.method().equals(Envelopes.LISTEN)) {
                return true;
            }
        }
        return owesSignOfLife;
    }

    synchronized boolean owesHandshake() {
        return owed.values().stream().anyMatch(request -> request.method().equals(Envelopes.INITIALIZE));
    }

    synchronized @Nullable Owed find(@Nullable JsonNode id) {
        return owed.get(Envelopes.key(id));
    }

    /** Takes the request out of the count, but leaves it to a response or a failed send to claim. */
    synchronized void forget(@Nullable JsonNode id) {
        owed.remove(Envelopes.key(id));
    }

    /** As {@link #forget}, but the child counts as owing an answer until it is heard from. */
    synchronized void forgetUntilHeard(@Nullable JsonNode id) {
        owesSignOfLife |= owed.remove(Envelopes.key(id)) != null;
    }

    void heard() {
        if (owesSignOfLife) {
            owesSignOfLife = false;
        }
    }

    synchronized List<JsonNode> answerAll(UnexpectedExit exit) {
        String message = SafeText.describe(new UnexpectedExitException(exit));
        List<JsonNode> responses = new ArrayList<>();
        for (Owed request : owed.values()) {
            if (request.claim()) {
                ExitData data = new ExitData(exit.exitCode());
                responses.add(Envelopes.error(request.id(), JsonRpcException.INTERNAL_ERROR, message, data));
            }
        }
        owed.clear();
        return responses;
    }
}
