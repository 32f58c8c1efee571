/** Turns bytes into lines and lines into trees, and back. Not API. */
@NullMarked
package dev.sluice.transport.internal.codec;

import org.jspecify.annotations.NullMarked;
