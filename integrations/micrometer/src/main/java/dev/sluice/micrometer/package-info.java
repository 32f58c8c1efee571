/**
 * Meters and traces for Sluice, on Micrometer. {@link dev.sluice.micrometer.ObservationInterceptor} observes calls, and
 * {@link dev.sluice.micrometer.SluiceMeters} measures transports and bridges.
 */
@NullMarked
package dev.sluice.micrometer;

import org.jspecify.annotations.NullMarked;
