/** The echo server, on the official Java SDK over Sluice. */
@NullMarked
package dev.sluice.examples.sdk;

import org.jspecify.annotations.NullMarked;
