package dev.sluice.micrometer;

import dev.sluice.transport.Interceptor.Request;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Mono;
import reactor.util.context.ContextView;
import tools.jackson.databind.JsonNode;

/** The observation of one request, from its start to its one outcome. */
final class Operation {
    /** The value of {@code ObservationThreadLocalAccessor.KEY}, whose class needs an optional library. */
    private static final String CONTEXT_KEY = "micrometer.observation";

    private static final AtomicBoolean HAS_WARNED = new AtomicBoolean();

    private final Observation observation;
    private final Attributes attributes;
    private final Subject subject;
    private final CallTags tags;
    private final AtomicBoolean ended = new AtomicBoolean();

    private Operation(Observation observation, Attributes attributes, Subject subject, CallTags tags) {
        this.observation = observation;
        this.attributes = attributes;
        this.subject = subject;
        this.tags = tags;
    }

    /** Starts the observation now, so the result must be subscribed at once. */
    static Mono<JsonNode> observe(
            ObservationRegistry registry,
            Attributes attributes,
            Side side,
            Request request,
            ContextView caller,
            Function<Request, Mono<JsonNode>> next) {
        Subject subject = Subject.of(side, request, caller);
        TraceCarrier carrier = new TraceCarrier(request);
        CallTags tags = new CallTags(attributes.atStart(subject));
        Observation.Context context = CallContexts.of(side, carrier, tags);
        Observation observation = start(registry, side, context, caller.getOrDefault(CONTEXT_KEY, null));
        if (observation.isNoop()) {
            return next.apply(request);
        }
        Operation operation = new Operation(observation, attributes, subject, tags);
        Mono<JsonNode> call = Mono.defer(() -> next.apply(carrier.addTo(request)));
        return (side.isServer() ? operation.inScope(call) : call)
                .doOnSuccess(result -> operation.end(Outcome.ofResult(subject, result)))
                .doOnError(failure -> operation.end(Outcome.ofFailure(subject, failure)))
                .doOnCancel(operation::cancelled)
                .contextWrite(downstream -> downstream.put(CONTEXT_KEY, observation));
    }

    /** A tracer ignores the parent of a received request, and falls back on the thread's span. So that is set too. */
    @SuppressWarnings("try")
    private static Observation start(
            ObservationRegistry registry, Side side, Observation.Context context, @Nullable Observation parent) {
        context.setParentObservation(parent);
        try (Observation.Scope ignored = parent == null ? Observation.Scope.NOOP : parent.openScope()) {
            return Observation.start(side.observationName(), () -> context, registry);
        } catch (RuntimeException e) {
            warn(e);
            return Observation.NOOP;
        }
    }

    /** So that a handler's log lines have the trace's id, even where Reactor's context propagation is off. */
    private Mono<JsonNode> inScope(Mono<JsonNode> call) {
        return Mono.fromDirect(subscriber -> {
            ObservationRegistry registry = observation.getObservationRegistry();
            Observation.Scope outer = registry.getCurrentObservationScope();
            Observation.Scope scope = Observation.Scope.NOOP;
            try {
                scope = observation.openScope();
            } catch (RuntimeException e) {
                warn(e);
            }
            try {
                call.subscribe(subscriber);
            } finally {
                close(scope);
                // A scope that failed to open or to close would stay on the reader for good.
                registry.setCurrentObservationScope(outer);
            }
        });
    }

    private static void close(Observation.Scope scope) {
        try {
            scope.close();
        } catch (RuntimeException e) {
            warn(e);
        }
    }

    private void cancelled() {
        end(Outcome.ofCancellation(subject));
    }

    private void end(Outcome outcome) {
        if (ended.getAndSet(true)) {
            return;
        }
        try {
            tags.set(attributes.atEnd(subject, outcome, observation.getContext()));
            String errorType = outcome.errorType();
            if (errorType != null) {
                observation.error(new OperationFailed(errorType));
            }
            observation.stop();
        } catch (RuntimeException e) {
            warn(e);
        }
    }

    /** The tool may have run, so a fault in a meter must not cost the caller its result. */
    private static void warn(RuntimeException failure) {
        if (!HAS_WARNED.getAndSet(true)) {
            LoggerFactory.getLogger(ObservationInterceptor.class)
                    .warn("An observation handler failed. Calls go on, and this is not logged again", failure);
        }
    }

    /** Stands in for the real failure, whose message may quote arguments, a result or a child's stderr. */
    private static final class OperationFailed extends RuntimeException {
        private static final long serialVersionUID = 1L;

        OperationFailed(String errorType) {
            super(errorType, null, false, false);
        }
    }
}
