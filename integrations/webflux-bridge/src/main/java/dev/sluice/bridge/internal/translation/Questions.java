package dev.sluice.bridge.internal.translation;

import dev.sluice.bridge.internal.children.Caller;
import dev.sluice.bridge.internal.children.Message;
import dev.sluice.bridge.internal.protocol.Envelopes;
import dev.sluice.bridge.internal.protocol.Mcp;
import dev.sluice.transport.JsonRpc;
import dev.sluice.transport.JsonRpcException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.LongNode;

/** The requests that the bridge has sent to one session's client, and that wait for its responses. */
final class Questions {

    private final SessionClient client;

    // Guarded by this.
    private final Map<Object, Sinks.One<Message>> open = new HashMap<>();
    private long lastId;

    Questions(SessionClient client) {
        this.client = client;
    }

    /** Begins a round, whose questions take the stream of the call that they are for, if that is open. */
    Round newRound(Caller caller) {
        return new Round(caller);
    }

    /** A response to no open question is ignored. */
    void answer(Message response) {
        Sinks.One<Message> answer;
        synchronized (this) {
            answer = open.remove(JsonRpc.key(response.id()));
        }
        if (answer != null) {
            answer.tryEmitValue(response);
        }
    }

    private synchronized JsonNode register(Sinks.One<Message> answer) {
        JsonNode id = LongNode.valueOf(++lastId);
        open.put(Objects.requireNonNull(JsonRpc.key(id)), answer);
        return id;
    }

    /** Tells the client, which may be showing its user a form that nobody needs any more. */
    private void withdraw(JsonNode id, Caller caller) {
        synchronized (this) {
            if (open.remove(JsonRpc.key(id)) == null) {
                return;
            }
        }
        send(Envelopes.notification(Mcp.CANCELLED, Envelopes.object().set("requestId", id)), caller);
    }

    /** Returns false if the client has no stream open. It might never open one, so the message does not wait. */
    private boolean send(JsonNode message, Caller caller) {
        if (caller.deliver(message)) {
            return true;
        }
        boolean reachable = client.hasOpenStream();
        if (reachable) {
            client.send(message);
        }
        return reachable;
    }

    /** Questions that are asked together. All are asked, on one thread, before the round is ended. */
    final class Round {

        private final Caller caller;
        private final List<JsonNode> ids = new ArrayList<>();

        private Round(Caller caller) {
            this.caller = caller;
        }

        /** Sends the question now. The client's response is kept until the result is subscribed. */
        Mono<Message> ask(String method, JsonNode params) {
            Sinks.One<Message> answer = Sinks.one();
            JsonNode id = register(answer);
            ids.add(id);
            if (!send(Envelopes.request(id, method, params), caller)) {
                answer(Message.forClient(
                        Envelopes.error(id, JsonRpcException.INTERNAL_ERROR, "The client has no stream open")));
            }
            return answer.asMono();
        }

        /** Withdraws the questions that have no answer yet. */
        void end() {
            ids.forEach(id -> withdraw(id, caller));
        }
    }
}
