package dev.sluice.benchmarks;

import dev.sluice.transport.JsonLines;
import java.io.IOException;
import java.net.ConnectException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;

/** The bridge beside supergateway. Each serves the floor server in one session of revision 2025-11-25. */
final class Bridges {

    /** Always free, since the network namespace is new. */
    private static final int FIRST_PORT = 8000;

    private static final int TURNS = 7;

    private final Settings settings;
    private int nextPort = FIRST_PORT;

    private Bridges(Settings settings) {
        this.settings = settings;
    }

    static void run(Settings settings) throws Exception {
        List<String> interfaces = Proc.networkInterfaces();
        if (!interfaces.equals(List.of("lo"))) {
            throw new BenchmarkFailure(
                    "Refused: supergateway listens on every interface, and this network namespace has " + interfaces
                            + ". It must have only loopback; benchmarks/run makes such a namespace.");
        }
        Comparison bridges =
                new Comparison(settings, List.of("sluice", "supergateway"), TURNS, new Bridges(settings)::start);
        for (Figure figure : List.of(Figure.CALLS_TOGETHER, Figure.CALLS_ALONE)) {
            bridges.target(figure, "sluice", "supergateway", 1, 3);
        }
        for (Figure figure : List.of(Figure.MEDIAN, Figure.P99, Figure.MEMORY)) {
            bridges.target(figure, "sluice", "supergateway", Comparison.NONE, Comparison.NONE);
        }
        bridges.print();
    }

    private Subject start(String name, Round round) throws Exception {
        int port = nextPort++;
        Launched bridge = round.keep(new Launched(name + "-bridge", command(name, port), Duration.ofMinutes(10)));
        String session = openSession(bridge, port);
        AtomicLong ids = new AtomicLong();
        Callers callers = (count, time) -> {
            try {
                return load(port, session, ids, count, time);
            } catch (ExecutionException e) {
                throw bridge.failure("failed a call: " + e.getCause());
            }
        };
        return callers.warmUp(bridge, settings.seconds(16), settings);
    }

    private List<String> command(String name, int port) {
        List<String> child = Programs.floor(List.of());
        if (name.equals("sluice")) {
            List<String> bridge =
                    Programs.with(Programs.example("bridge", settings.jvmFlags()), "--port", "" + port, "--");
            return Programs.with(bridge, child.toArray(String[]::new));
        }
        String shellCommand = child.stream()
                .map(word -> "'" + word.replace("'", "'\\''") + "'")
                .collect(Collectors.joining(" ", "exec ", ""));
        // By default it would log every message, and launch a child for every request.
        return Programs.with(
                Programs.node("../../node_modules/supergateway/dist/index.js"),
                "--stdio",
                shellCommand,
                "--outputTransport",
                "streamableHttp",
                "--stateful",
                "--logLevel",
                "none",
                "--port",
                "" + port);
    }

    private static String openSession(Launched bridge, int port) throws IOException, InterruptedException {
        while (bridge.process().isAlive()) {
            try (HttpConnection connection = new HttpConnection(port, "")) {
                String reply = connection.post(Echo.INITIALIZE);
                if (!Echo.parse(reply).path("result").has("protocolVersion")) {
                    throw bridge.failure("answered initialize with " + JsonLines.quote(reply));
                }
                connection.post(Echo.INITIALIZED);
                return connection.session();
            } catch (ConnectException notListeningYet) {
                Thread.sleep(50);
            }
        }
        throw bridge.failure("ended before it listened");
    }

    private static Load.Result load(int port, String session, AtomicLong ids, int callers, Duration time)
            throws Exception {
        // The clock starts once every caller has its thread, its connection and a first answer.
        AtomicReference<Load> timed = new AtomicReference<>(new Load());
        CyclicBarrier ready = new CyclicBarrier(callers, () -> timed.set(new Load()));
        Callable<Boolean> caller = () -> {
            try (HttpConnection connection = new HttpConnection(port, session)) {
                try {
                    call(connection, ids.incrementAndGet(), Objects.requireNonNull(timed.get()));
                } finally {
                    ready.await(1, TimeUnit.MINUTES);
                }
                Load load = Objects.requireNonNull(timed.get());
                do {
                    call(connection, ids.incrementAndGet(), load);
                } while (load.isYoungerThan(time));
            }
            return true;
        };
        ExecutorService threads = Executors.newFixedThreadPool(callers);
        try {
            for (Future<Boolean> finished : threads.invokeAll(Collections.nCopies(callers, caller))) {
                finished.get();
            }
            return Objects.requireNonNull(timed.get()).finish();
        } finally {
            threads.shutdown();
        }
    }

    private static void call(HttpConnection connection, long id, Load load) throws IOException {
        String text = Echo.text(id);
        String request = Echo.request(id, text, "");
        long began = System.nanoTime();
        String reply = connection.post(request);
        load.answered(began);
        if (!Echo.isReply(Echo.parse(reply), id, text)) {
            throw new BenchmarkFailure("call " + id + " was answered with " + JsonLines.quote(reply));
        }
    }
}
