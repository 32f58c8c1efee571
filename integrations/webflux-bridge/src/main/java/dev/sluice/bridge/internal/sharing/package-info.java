/** Children that several clients share, and finding out their era. Not part of the API. */
@NullMarked
package dev.sluice.bridge.internal.sharing;

import org.jspecify.annotations.NullMarked;
