package dev.sluice.transport.testkit.internal;

import static dev.sluice.transport.testkit.internal.Messages.request;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscription;
import reactor.core.publisher.BaseSubscriber;

/** A subscriber whose demand a test controls, for tests that act between signals. */
public final class Recorder<T> extends BaseSubscriber<T> {

    private final long firstDemand;
    private final List<T> items = new ArrayList<>();
    private final CompletableFuture<Void> end = new CompletableFuture<>();

    private Recorder(long firstDemand) {
        this.firstDemand = firstDemand;
    }

    public static <T> Recorder<T> of(Publisher<T> source) {
        return of(source, Long.MAX_VALUE);
    }

    public static <T> Recorder<T> of(Publisher<T> source, long firstDemand) {
        Recorder<T> recorder = new Recorder<>(firstDemand);
        source.subscribe(recorder);
        return recorder;
    }

    public synchronized List<T> items() {
        return List.copyOf(items);
    }

    /** Waits for at least this many items. */
    public List<T> await(int count) {
        Waits.eventually(
                () -> assertThat(items().size()).as("items, with end %s", end).isGreaterThanOrEqualTo(count));
        return items();
    }

    public CompletableFuture<Void> end() {
        return end;
    }

    @Override
    protected void hookOnSubscribe(Subscription subscription) {
        if (firstDemand > 0) {
            request(firstDemand);
        }
    }

    @Override
    protected synchronized void hookOnNext(T item) {
        items.add(item);
    }

    @Override
    protected void hookOnComplete() {
        end.complete(null);
    }

    @Override
    protected void hookOnError(Throwable failure) {
        end.completeExceptionally(failure);
    }
}
