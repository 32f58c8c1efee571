package dev.sluice.mcp;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Holds a sync handler's thread until a test opens it. Like much blocking code, it outlasts an interrupt. */
final class Gate {

    private final Semaphore arrivals = new Semaphore(0);
    private final Semaphore interrupts = new Semaphore(0);
    private final CountDownLatch opened = new CountDownLatch(1);

    void pass() {
        arrivals.release();
        while (true) {
            try {
                opened.await();
                return;
            } catch (InterruptedException e) {
                interrupts.release();
            }
        }
    }

    void open() {
        opened.countDown();
    }

    void awaitArrival() throws InterruptedException {
        take(arrivals);
    }

    void awaitInterrupt() throws InterruptedException {
        take(interrupts);
    }

    private static void take(Semaphore signals) throws InterruptedException {
        assertThat(signals.tryAcquire(Wire.PATIENCE.toSeconds(), TimeUnit.SECONDS))
                .isTrue();
    }
}
