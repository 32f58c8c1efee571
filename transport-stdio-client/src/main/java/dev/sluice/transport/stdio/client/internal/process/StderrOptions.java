package dev.sluice.transport.stdio.client.internal.process;

import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;

/** Where a child's stderr goes: to the log in one of two forms, and to a listener if there is one. */
public record StderrOptions(
        int maxLineBytes, boolean logsWholeLines, @Nullable BiConsumer<Long, String> listener) {

    List<StderrLines> listenersFor(long pid, Logger log) {
        StderrLines logged = logsWholeLines
                ? StderrLines.readable(log, line -> log.info("Subprocess {} stderr: {}", pid, line))
                : StderrLines.logged(maxLineBytes, log);
        BiConsumer<Long, String> own = listener;
        return own == null
                ? List.of(logged)
                : List.of(logged, StderrLines.readable(log, line -> own.accept(pid, line)));
    }
}
