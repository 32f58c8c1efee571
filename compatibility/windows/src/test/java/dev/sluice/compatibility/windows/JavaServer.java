package dev.sluice.compatibility.windows;

import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.stdio.server.StdioServerTransport;
import java.util.List;
import reactor.core.publisher.Mono;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** A server that tells its arguments, since java.exe splits its command line with code of its own. */
final class JavaServer {

    private JavaServer() {}

    public static void main(String[] args) {
        ObjectNode about = JsonNodeFactory.instance.objectNode();
        List.of(args).forEach(about.putArray("args")::add);
        StdioServerTransport transport = StdioServerTransport.builder().build();
        transport.onDrain(Mono.fromRunnable(() -> System.err.println("drained")));
        JsonRpcPeer.builder(transport)
                .onRequest("about", call -> Mono.just(about))
                .onRequest(
                        "ctrlC",
                        call -> Mono.fromCallable(JavaServer::raiseSigint).then(Mono.empty()))
                .build()
                .serve()
                .block();
    }

    /** Runs the JVM's own handler for Ctrl-C. The class is not in the API that the project compiles against. */
    private static Object raiseSigint() throws ReflectiveOperationException {
        Class<?> signal = Class.forName("sun.misc.Signal");
        return signal.getMethod("raise", signal)
                .invoke(null, signal.getConstructor(String.class).newInstance("INT"));
    }
}
