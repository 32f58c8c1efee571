/** A Spring Boot app that serves stdio servers to several users, with security, audit, health, meters and traces. */
@NullMarked
package dev.sluice.examples.gateway;

import org.jspecify.annotations.NullMarked;
