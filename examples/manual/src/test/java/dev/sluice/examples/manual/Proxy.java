package dev.sluice.examples.manual;

import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.Transport;
import dev.sluice.transport.stdio.client.StdioClientTransport;
import dev.sluice.transport.stdio.server.StdioServerTransport;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import reactor.core.publisher.Mono;

/** The stdio-to-stdio proxy of docs/recipes.md. */
final class Proxy {
    private Proxy() {}

    public static void main(String[] command) {
        AtomicReference<JsonRpcPeer> front = new AtomicReference<>();
        JsonRpcPeer back = relay(StdioClientTransport.builder(List.of(command)).build(), front::get);
        front.set(relay(StdioServerTransport.builder().build(), () -> back));
        back.onClose().then(front.get().close()).subscribe();
        back.start().then(front.get().serve()).then(back.close()).block();
    }

    static JsonRpcPeer relay(Transport from, Supplier<JsonRpcPeer> to) {
        return JsonRpcPeer.builder(from)
                .onOtherRequest(call -> to.get().request(call.method(), call.params(), Duration.ofDays(365)))
                .onNotification("notifications/cancelled", call -> Mono.empty())
                .onOtherNotification(call -> to.get().sendNotification(call.method(), call.params()))
                .build();
    }
}
