package dev.sluice.spring;

import dev.sluice.mcp.SdkStdio;
import dev.sluice.mcp.SluiceServerTransportProvider;
import dev.sluice.transport.stdio.server.StdioServerTransport;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;

/** Supplies the transport of Spring AI's stdio server, ahead of the one that Spring AI would fall back on. */
@AutoConfiguration(beforeName = StdioServerCondition.SPRING_AI)
@Conditional(StdioServerCondition.class)
@ConditionalOnMissingBean(type = "io.modelcontextprotocol.spec.McpServerTransportProviderBase")
@EnableConfigurationProperties(SluiceProperties.class)
final class SluiceServerAutoConfiguration {

    @Bean
    ServerLifetime sluiceServerLifetime(SluiceProperties properties, ApplicationContext context) {
        SluiceProperties.Server server = properties.server();
        StdioServerTransport.Builder builder = SdkStdio.server().closeOnShutdown(false);
        Section section = new Section("sluice.server");
        section.setBytes("max-line-bytes", server.maxLineBytes(), builder::maxLineBytes);
        section.set("drain-timeout", server.drainTimeout(), builder::drainTimeout);
        return new ServerLifetime(builder.build(), context, server.exitOnClose());
    }

    @Bean
    SluiceServerTransportProvider sluiceServerTransport(ServerLifetime lifetime, ApplicationContext context) {
        String name = context.getEnvironment().getProperty("spring.ai.mcp.server.name", "mcp-server");
        Instruments instruments = new Instruments(context);
        instruments.measurements().watchTransport(name, lifetime.transport());
        SluiceServerTransportProvider provider =
                new SluiceServerTransportProvider(lifetime.transport(), SdkMappers.forServer(context));
        instruments.interceptors(name).forEach(provider::interceptor);
        return provider;
    }
}
