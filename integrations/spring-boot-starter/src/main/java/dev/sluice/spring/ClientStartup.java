package dev.sluice.spring;

import dev.sluice.transport.TransportException;
import io.modelcontextprotocol.client.McpAsyncClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.spec.McpClientTransport;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.ai.mcp.client.common.autoconfigure.NamedClientMcpTransport;
import org.springframework.ai.mcp.client.common.autoconfigure.properties.McpClientCommonProperties;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.config.InstantiationAwareBeanPostProcessor;

/**
 * Initializes Spring AI's clients in its place. Spring AI does so inside the method that makes its list of clients, where
 * any failure stops the app. So that step is switched off while the method runs, and is done here on its result, from
 * which an optional connection that fails can be left out.
 */
final class ClientStartup implements InstantiationAwareBeanPostProcessor {

    private static final Logger log = LoggerFactory.getLogger(ClientStartup.class);
    private static final Set<String> CLIENT_LISTS = Set.of("mcpSyncClients", "mcpAsyncClients");
    private static final String THEIR_SOURCE =
            "org.springframework.ai.mcp.client.common.autoconfigure.McpClientAutoConfiguration";

    private final ConfigurableListableBeanFactory beans;
    private final ObjectProvider<List<NamedClientMcpTransport>> transports;
    private volatile boolean eager;

    ClientStartup(ConfigurableListableBeanFactory beans, ObjectProvider<List<NamedClientMcpTransport>> transports) {
        this.beans = beans;
        this.transports = transports;
    }

    @Override
    public @Nullable Object postProcessBeforeInstantiation(Class<?> type, String beanName) {
        if (isClientList(beanName)) {
            McpClientCommonProperties common = beans.getBean(McpClientCommonProperties.class);
            // If an earlier try to make the bean failed, the setting is still switched off.
            eager = eager || common.isInitialized();
            common.setInitialized(false);
        }
        return null;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        if (!isClientList(beanName) || !(bean instanceof List<?> clients)) {
            return bean;
        }
        beans.getBean(McpClientCommonProperties.class).setInitialized(eager);
        // A client does not show its transport, but Spring AI makes one for each of these, in this order.
        List<NamedClientMcpTransport> named =
                transports.stream().flatMap(List::stream).toList();
        if (named.size() != clients.size()) {
            throw new SetupException(
                    "Spring AI made " + clients.size() + " clients for " + named.size() + " transports",
                    "Use Spring AI 1.1 or 2.0, or set sluice.enabled=false.");
        }
        List<Object> usable = new ArrayList<>();
        for (int i = 0; i < clients.size(); i++) {
            if (start(clients.get(i), named.get(i).transport())) {
                usable.add(clients.get(i));
            }
        }
        return usable;
    }

    private boolean isClientList(String beanName) {
        return CLIENT_LISTS.contains(beanName)
                && beans.containsBeanDefinition(beanName)
                && THEIR_SOURCE.equals(beans.getBeanDefinition(beanName).getFactoryBeanName());
    }

    /** An optional connection is never left for later, when its failure would take every connection's tools along. */
    private boolean start(Object client, McpClientTransport transport) {
        try {
            if (eager || (transport instanceof Connection connection && connection.isOptional())) {
                initialize(client);
            }
            return true;
        } catch (RuntimeException failure) {
            if (!(transport instanceof Connection connection)) {
                throw failure;
            }
            giveUp(connection, failure);
            return false;
        }
    }

    private static void initialize(Object client) {
        if (client instanceof McpSyncClient sync) {
            sync.initialize();
        } else {
            ((McpAsyncClient) client).initialize().block();
        }
    }

    private static void giveUp(Connection connection, RuntimeException failure) {
        String reason = reason(failure);
        String problem = "The MCP connection " + JsonFile.quote(connection.name()) + " could not start: " + reason;
        connection.status().failed(reason);
        connection.close();
        if (!connection.isOptional()) {
            String property = ConnectionNames.section(connection.name()).property("optional");
            throw new SetupException(
                    problem, "Correct that, or set " + property + "=true to start without it.", failure);
        }
        log.warn("{}. It is optional, so the app goes on without it", problem);
    }

    /** The SDK wraps the cause in exceptions that say only that it failed. */
    private static String reason(Throwable failure) {
        Throwable cause = failure;
        while (!(cause instanceof TransportException) && cause.getCause() != null) {
            cause = cause.getCause();
        }
        return cause instanceof TimeoutException
                ? "It did not answer initialize in time"
                : String.valueOf(cause.getMessage()).replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]", " ");
    }
}
