/** The harness that {@code benchmarks/run} starts. */
@NullMarked
package dev.sluice.benchmarks;

import org.jspecify.annotations.NullMarked;
