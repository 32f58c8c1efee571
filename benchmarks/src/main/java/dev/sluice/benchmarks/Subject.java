package dev.sluice.benchmarks;

import java.util.Map;

/** A server, client or bridge that is running and warm. It idles while the others of its round take their turns. */
record Subject(Launched launched, Turn turn) {

    /** Takes a short measurement of each figure but the peak memory. */
    interface Turn {
        Map<Figure, Double> take() throws Exception;
    }
}
