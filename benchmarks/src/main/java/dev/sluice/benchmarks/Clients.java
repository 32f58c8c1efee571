package dev.sluice.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Clients against the floor server, each in a fresh JVM. */
final class Clients {

    private static final List<Figure> JUDGED = List.of(
            Figure.CALLS_ALONE,
            Figure.MEDIAN,
            Figure.P99,
            Figure.CALLS_TOGETHER,
            Figure.MEDIAN_TOGETHER,
            Figure.P99_TOGETHER,
            Figure.MEMORY);

    private Clients() {}

    static void run(Settings settings) throws Exception {
        Comparison clients =
                new Comparison(settings, List.of("sluice", "sdk-on-sluice", "sdk"), name -> measure(name, settings));
        clients.target(Figure.CALLS_TOGETHER, "sluice", "sdk", 2, 4);
        for (Figure figure : JUDGED) {
            clients.target(figure, "sdk-on-sluice", "sdk", 1, figure.moreIsBetter ? 1.5 : Comparison.NONE);
        }
        clients.print();
    }

    private static Map<Figure, Double> measure(String name, Settings settings) throws Exception {
        List<String> command = Programs.with(
                Programs.harness(MeasuredClient.class, settings.jvmFlags()),
                name,
                settings.seconds(8).toString(),
                settings.seconds(2).toString());
        try (Launched client = new Launched(name + "-client", command, Duration.ofMinutes(3))) {
            Map<Figure, Double> figures = new String(
                            client.process().getInputStream().readAllBytes(), UTF_8)
                    .lines()
                    .filter(line -> line.startsWith(MeasuredClient.PREFIX))
                    .map(line -> line.split(" ", -1))
                    .collect(Collectors.toMap(words -> Figure.valueOf(words[1]), words -> Double.valueOf(words[2])));
            if (client.process().waitFor() != 0 || figures.isEmpty()) {
                throw client.failure("failed");
            }
            return figures;
        }
    }
}
