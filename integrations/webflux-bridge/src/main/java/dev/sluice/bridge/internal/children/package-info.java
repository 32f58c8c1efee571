/** Server processes, and the calls that are open on each. Not part of the API. */
@NullMarked
package dev.sluice.bridge.internal.children;

import org.jspecify.annotations.NullMarked;
