/** A Spring AI app that names no type of Sluice's. Its properties make it a stdio server or a client. */
@NullMarked
package dev.sluice.compatibility.boot;

import org.jspecify.annotations.NullMarked;
