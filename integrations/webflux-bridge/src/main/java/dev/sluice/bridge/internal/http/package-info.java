/** Streamable HTTP: checking requests and writing responses. Not part of the API. */
@NullMarked
package dev.sluice.bridge.internal.http;

import org.jspecify.annotations.NullMarked;
