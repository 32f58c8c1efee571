package dev.sluice.compatibility.boot;

import java.util.concurrent.CountDownLatch;
import org.springframework.ai.mcp.SyncMcpToolCallbackProvider;
import org.springframework.ai.tool.ToolCallback;
import org.springframework.ai.tool.ToolCallbackProvider;
import org.springframework.ai.tool.method.MethodToolCallbackProvider;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.ApplicationListener;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.context.event.ContextClosedEvent;

/** The app. */
@SpringBootConfiguration
@EnableAutoConfiguration
@Import(Tools.class)
public class App {

    /**
     * Runs it.
     *
     * @param args its properties
     */
    public static void main(String[] args) {
        SpringApplication.run(App.class, args);
    }

    @Bean
    ToolCallbackProvider toolCallbacks(Tools tools) {
        return MethodToolCallbackProvider.builder().toolObjects(tools).build();
    }

    @Bean
    @ConditionalOnProperty("app.call")
    ApplicationRunner greeter(SyncMcpToolCallbackProvider servers) {
        return args -> echo(servers, "hello");
    }

    @Bean
    @ConditionalOnProperty("app.call")
    ApplicationListener<ContextClosedEvent> leaver(SyncMcpToolCallbackProvider servers) {
        return closing -> echo(servers, "goodbye");
    }

    /** Some apps keep themselves alive like this. */
    @Bean
    @ConditionalOnProperty("app.block")
    ApplicationRunner blocker() {
        return args -> new CountDownLatch(1).await();
    }

    /** As a client, calls a tool the way a chat model's tool call does. */
    @SuppressWarnings("SystemOut")
    private static void echo(SyncMcpToolCallbackProvider servers, String text) {
        for (ToolCallback tool : servers.getToolCallbacks()) {
            if (tool.getToolDefinition().name().equals("echo")) {
                System.out.println("The server said " + tool.call("{\"text\":\"" + text + "\"}"));
            }
        }
    }
}
