package dev.sluice.mcp;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.UnaryOperator;

/** Sixty-four threads that call one client at once, from its very first call. */
final class Callers {

    private static final int THREADS = 64;

    private Callers() {}

    static void eachGetsItsOwnEcho(UnaryOperator<String> echo) throws Exception {
        CyclicBarrier together = new CyclicBarrier(THREADS);
        List<Callable<Void>> callers = new ArrayList<>();
        for (int thread = 0; thread < THREADS; thread++) {
            String name = "caller " + thread;
            callers.add(() -> {
                together.await();
                for (int n = 0; n < 100; n++) {
                    assertThat(echo.apply(name + ", call " + n)).isEqualTo(name + ", call " + n);
                }
                return null;
            });
        }
        ExecutorService threads = Executors.newFixedThreadPool(THREADS);
        try {
            for (Future<Void> caller : threads.invokeAll(callers)) {
                caller.get();
            }
        } finally {
            threads.shutdownNow();
        }
    }
}
