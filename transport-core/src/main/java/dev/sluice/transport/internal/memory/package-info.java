/** The in-memory pair. Not API. */
@NullMarked
package dev.sluice.transport.internal.memory;

import org.jspecify.annotations.NullMarked;
