package dev.sluice.transport.internal.rpc;

import dev.sluice.transport.Interceptor;
import dev.sluice.transport.Interceptor.Direction;
import dev.sluice.transport.Interceptor.Request;
import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.JsonRpcPeer.Call;
import dev.sluice.transport.internal.lifecycle.Owner;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.util.context.Context;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;

/** What stands between a message and its handler: the interceptors, on the reader, and then the scheduler. */
final class HandlerChain {

    private final Routes routes;
    private final Owner owner;
    private final @Nullable Interceptor interceptor;
    private final @Nullable Scheduler scheduler;

    HandlerChain(Routes routes, Owner owner, PeerOptions options) {
        this.routes = routes;
        this.owner = owner;
        this.interceptor = options.interceptor();
        this.scheduler = options.handlerScheduler();
    }

    Mono<?> handleRequest(Call call) {
        if (interceptor == null) {
            return scheduled(routes.forRequest(call.method()), call);
        }
        // Only these two are kept, so that large parameters need not live as long as the handler.
        JsonNode id = call.id();
        JsonRpcPeer peer = call.peer();
        return interceptor.intercept(
                new Request(Direction.INBOUND, id, call.method(), call.params()),
                request -> afterInterceptors(new Call(id, request.method(), request.params(), peer)));
    }

    Mono<?> handleNotification(Call call) {
        return scheduled(routes.forNotification(call.method()), call);
    }

    /** An interceptor is shown the outcome that the other side would get: an {@code Error} too, and {} for no result. */
    private Mono<JsonNode> afterInterceptors(Call call) {
        return signalling(() -> scheduled(routes.forRequest(call.method()), call), Runnable::run)
                .cast(JsonNode.class)
                .defaultIfEmpty(JsonNodeFactory.instance.objectNode());
    }

    private Mono<?> scheduled(Routes.Handler handler, Call call) {
        if (scheduler == null || handler == Routes.NOT_FOUND || handler == Routes.IGNORE) {
            return handler.handle(call);
        }
        return signalling(() -> handler.handle(call), owner::runHandler).subscribeOn(scheduler);
    }

    /** Signals whatever the handler throws. Reactor would rethrow a {@code LinkageError}, and leave the call open. */
    private static Mono<Object> signalling(Supplier<Mono<?>> handler, Executor here) {
        return Mono.create(outcome -> {
            Disposable.Swap subscription = Disposables.swap();
            outcome.onCancel(subscription);
            // A cancel interrupts a handler that blocks, and the failure that follows is of no interest.
            Consumer<Throwable> fail = failure -> {
                if (!subscription.isDisposed()) {
                    outcome.error(failure);
                }
            };
            here.execute(() -> {
                try {
                    subscription.update(Objects.requireNonNull(handler.get(), "The handler returned null")
                            .subscribe(outcome::success, fail, outcome::success, Context.of(outcome.contextView())));
                } catch (Throwable thrown) {
                    fail.accept(thrown);
                }
            });
        });
    }
}
