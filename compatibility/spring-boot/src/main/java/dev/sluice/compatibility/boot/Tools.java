package dev.sluice.compatibility.boot;

import jakarta.annotation.PreDestroy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.ai.tool.annotation.Tool;
import org.springframework.beans.factory.annotation.Qualifier;

/** The app's tools as a server. */
final class Tools {

    private static final Logger log = LoggerFactory.getLogger(Tools.class);

    private final Executor executor;

    Tools(@Qualifier("applicationTaskExecutor") Executor executor) {
        this.executor = executor;
    }

    @Tool(description = "Returns the text, after printing and logging it")
    @SuppressWarnings("SystemOut")
    String echo(String text) {
        System.out.println("printed " + text);
        log.info("logged {}", text);
        return text;
    }

    @Tool(description = "Blocks until a file exists, and then uses the app's executor")
    String hold(String file) throws InterruptedException {
        log.info("holding");
        while (!Files.exists(Path.of(file))) {
            Thread.sleep(10);
        }
        return CompletableFuture.supplyAsync(() -> "released", executor).join();
    }

    @PreDestroy
    void destroy() {
        log.info("tools destroyed");
    }
}
