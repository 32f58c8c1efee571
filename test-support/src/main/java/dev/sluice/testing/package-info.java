/** What the project's own tests share for running programs. It is not published. */
@NullMarked
package dev.sluice.testing;

import org.jspecify.annotations.NullMarked;
