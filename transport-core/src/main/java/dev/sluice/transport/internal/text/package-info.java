/** Escapes and cuts text from outside before it enters a log line or a message. Not API. */
@NullMarked
package dev.sluice.transport.internal.text;

import org.jspecify.annotations.NullMarked;
