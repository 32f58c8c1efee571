package dev.sluice.transport.stdio.server;

import static dev.sluice.transport.testkit.internal.Messages.json;

import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.Transport;
import java.time.Duration;
import java.util.List;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** A server on its process's own streams, for {@link OwnProcessTest}. Its main returns once it has started. */
final class ChildServer {

    private ChildServer() {}

    public static void main(String[] args) {
        // A logger that keeps the System.out which it first sees, as Log4j's console appender does.
        System.setProperty("org.slf4j.simpleLogger.logFile", "System.out");
        System.setProperty("org.slf4j.simpleLogger.cacheOutputStream", "true");
        List<String> flags = List.of(args);
        if (flags.contains("prints early")) {
            StdioServerTransport.claimStdout();
            System.out.println("printed before the build");
        }
        Transport transport = StdioServerTransport.builder()
                .closeOnShutdown(!flags.contains("host closes"))
                .drainTimeout(Duration.ofMinutes(5))
                .build();
        Sinks.Empty<Void> draining = Sinks.empty();
        transport.onDrain(Mono.fromRunnable(draining::tryEmitEmpty));
        transport.onClose().subscribe(null, null, () -> System.out.println("closed"));
        JsonRpcPeer.builder(transport)
                .onRequest("ping", call -> Mono.empty())
                .onRequest("slow", call -> draining.asMono().thenReturn(json("{'drained':true}")))
                .onRequest("close", call -> call.peer().close().then(Mono.empty()))
                .onRequest("exit", call -> Mono.fromRunnable(() -> System.exit(3)))
                .onRequest("interrupt", call -> Mono.fromRunnable(Thread.currentThread()::interrupt))
                .build()
                .start()
                .block();
    }
}
