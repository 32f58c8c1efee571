package dev.sluice.transport.stdio.client.internal.process;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;

/**
 * A costly reading of the machine's processes, which children that start or close together share. With one each, their
 * cost would grow with the square of their number.
 *
 * @param <T> what is read
 */
final class SharedReading<T> {

    private final UnaryOperator<T> read;
    private final AtomicLong begun = new AtomicLong();
    private long lastNumber;
    private T last;

    /** The function is given the reading before. */
    SharedReading(T empty, UnaryOperator<T> read) {
        this.last = empty;
        this.read = read;
    }

    /** Returns a reading that began after this call did. */
    T get() {
        long tooOld = begun.get();
        synchronized (this) {
            if (lastNumber <= tooOld) {
                long number = begun.incrementAndGet();
                last = read.apply(last);
                lastNumber = number;
            }
            return last;
        }
    }
}
