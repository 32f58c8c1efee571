package dev.sluice.spring;

import org.springframework.beans.factory.InitializingBean;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.ConfigurationPropertyState;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.ServerResponse;

/** Mounts a bridge for each entry of {@code sluice.bridge.servers}. */
@AutoConfiguration
@ConditionalOnProperty(name = "sluice.enabled", havingValue = "true", matchIfMissing = true)
@EnableConfigurationProperties(SluiceProperties.class)
final class SluiceBridgeAutoConfiguration {

    @Bean
    @Conditional(HasServers.class)
    @ConditionalOnMissingBean(name = "sluiceBridges")
    InitializingBean sluiceBridgeRefusal() {
        return () -> {
            throw new SetupException(
                    "sluice.bridge.servers is set, but this is not a WebFlux app",
                    "Add spring-boot-starter-webflux. If Spring MVC is there too, set"
                            + " spring.main.web-application-type=reactive.");
        };
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.web.reactive.function.server.RouterFunction")
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    @Conditional(HasServers.class)
    static final class WebFlux {

        @Bean
        Bridges sluiceBridges(SluiceProperties properties) {
            return new Bridges(properties.bridge().servers());
        }

        @Bean
        RouterFunction<ServerResponse> sluiceBridgeRoutes(Bridges bridges) {
            return bridges.routes();
        }
    }

    static final class HasServers implements Condition {

        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            ConfigurationPropertyName servers = ConfigurationPropertyName.of("sluice.bridge.servers");
            for (ConfigurationPropertySource source : ConfigurationPropertySources.get(context.getEnvironment())) {
                if (source.containsDescendantOf(servers) == ConfigurationPropertyState.PRESENT) {
                    return true;
                }
            }
            return false;
        }
    }
}
