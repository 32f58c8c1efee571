package dev.sluice.spring;

import dev.sluice.bridge.McpBridge;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Fallback;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.ServerResponse;

/**
 * Serves the bridges of {@code sluice.bridge}. No bean here depends on whether there are any: Spring's ahead-of-time
 * processing decides conditions when the app is built, and a bridge may be configured only when it is launched.
 */
@AutoConfiguration
@ConditionalOnProperty(name = "sluice.enabled", havingValue = "true", matchIfMissing = true)
@EnableConfigurationProperties(SluiceProperties.class)
final class SluiceBridgeAutoConfiguration {

    @Bean
    @ConditionalOnMissingBean(name = "sluiceBridges")
    InitializingBean sluiceBridgeRefusal(SluiceProperties properties) {
        SluiceProperties.Bridge bridge = properties.bridge();
        return () -> {
            if (bridge.hasFile() || !bridge.servers().isEmpty()) {
                throw new SetupException(
                        "sluice.bridge has servers, but this is not a WebFlux app",
                        "Add spring-boot-starter-webflux. If Spring MVC is there too, set"
                                + " spring.main.web-application-type=reactive.");
            }
        };
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.web.reactive.function.server.RouterFunction")
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    static final class WebFlux {

        @Bean
        Bridges sluiceBridges(
                SluiceProperties properties,
                ConfigurableEnvironment environment,
                ObjectProvider<SluiceBridgeCustomizer> customizers,
                BeanFactory beans) {
            Bridges bridges = new Bridges(
                    new BridgeDefinitions(properties.bridge(), environment),
                    customizers.orderedStream().toList(),
                    new Instruments(beans));
            // The condition on this class does not see a value that an app built ahead of time gets at its launch.
            if (properties.enabled()) {
                bridges.serveConfigured();
            }
            return bridges;
        }

        /** A fallback, so that an app can still inject its own only route by type. */
        @Bean
        @Fallback
        RouterFunction<ServerResponse> sluiceBridgeRoutes(Bridges bridges) {
            return bridges.routes();
        }

        @Bean
        ManagedServer.Source sluiceBridgeBeans(ListableBeanFactory beans) {
            return () -> beans.getBeansOfType(McpBridge.class, false, false).entrySet().stream()
                    .map(bean -> ManagedBridge.ofBean(bean.getKey(), bean.getValue()))
                    .toList();
        }
    }
}
