package dev.sluice.transport.internal.codec;

import java.util.OptionalInt;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/**
 * The data of an error that a supervisor in this JVM has written for a dead child. The other side can send the same JSON,
 * but not this class, so only such an error's message may take several lines in a log.
 */
public final class ExitData extends ObjectNode {
    private static final long serialVersionUID = 1L;

    public ExitData(OptionalInt exitCode) {
        super(JsonNodeFactory.instance);
        ObjectNode facts = putObject(Envelopes.EXIT);
        exitCode.ifPresent(code -> facts.put("exitCode", code));
    }
}
