/** Launches a child, reads its stderr, and ends it with its descendants. Not API. */
@NullMarked
package dev.sluice.transport.stdio.client.internal.process;

import org.jspecify.annotations.NullMarked;
