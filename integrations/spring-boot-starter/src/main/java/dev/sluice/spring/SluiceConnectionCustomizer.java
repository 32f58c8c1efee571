package dev.sluice.spring;

import dev.sluice.transport.stdio.client.StdioClientTransport;

/** A bean that changes how the children of Spring AI's stdio connections are launched. Several run in their order. */
@FunctionalInterface
public interface SluiceConnectionCustomizer {

    /**
     * Changes one connection's builder. This is called once, before the first launch, and restarts use the same builder.
     *
     * @param name the connection's name
     * @param builder has the command, the variables and the {@code sluice.client.*} properties already
     */
    void customize(String name, StdioClientTransport.Builder builder);
}
