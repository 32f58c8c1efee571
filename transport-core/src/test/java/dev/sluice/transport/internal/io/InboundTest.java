package dev.sluice.transport.internal.io;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.InMemoryTransport;
import dev.sluice.transport.internal.concurrent.Threads;
import dev.sluice.transport.internal.lifecycle.Lifecycle;
import dev.sluice.transport.testkit.internal.Recorder;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class InboundTest {

    /** Otherwise the output would stay corked for as long as the subscriber is slow. */
    @Test
    void theProducerHearsOfAWaitForDemandAndOnlyOfARealOne() {
        Inbound inbound = new Inbound((Lifecycle) InMemoryTransport.pair().server(), new Threads("test"));
        Recorder<JsonNode> subscriber = Recorder.of(inbound, 2);
        List<String> heard = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            inbound.add(() -> json("{}"));
        }

        inbound.deliver(new Inbound.Pace() {
            @Override
            public void beforeMessage(boolean more) {
                heard.add(more ? "more" : "last");
            }

            @Override
            public void beforeWait() {
                heard.add("wait");
                subscriber.request(1);
            }
        });

        assertThat(heard).containsExactly("more", "more", "wait", "last");
    }
}
