package dev.sluice.transport;

import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.internal.lifecycle.Role;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import tools.jackson.databind.JsonNode;

/** With any junk around the replies, a call gets its own result or a failure, and never anything else. */
class JunkPropertiesTest extends ScriptedTransport {
    private static final int CALLS = 200;
    private static final int LIMIT = 500;

    /** In each, %d is the id of some open call. None is that call's reply. */
    private static final List<String> JUNK = List.of(
            "Listening on port %d",
            "DEBUG sent {'jsonrpc':'2.0','id':%d,'result':{'n':-1}}",
            "{'jsonrpc':'2.0','id':%d,'result':{'n':-1}} was sent",
            "\033[32mINFO\033[0m {'jsonrpc':'2.0','id':%d,'result':{'n':-1}}",
            "[{'jsonrpc':'2.0','id':%d,'result':{'n':-1}}]",
            "{'level':30,'id':%d,'result':{'n':-1}}",
            "{'level':30,'sent':{'jsonrpc':'2.0','id':%d,'result':{'n':-1}}}",
            "{'jsonrpc':'2.0','id':%d,'result':{'n':-1}",
            "{'jsonrpc':'2.0','id':'0%d','result':{'n':-1}}",
            "{'jsonrpc':'2.0','id':%d.5,'result':{'n':-1}}",
            "{'jsonrpc':'2.0','id':%d,'method':'ping','result':{'n':-1}}",
            "Dump: {'jsonrpc':'2.0','id':%d,'result':{'n':-1,'pad':'" + "x".repeat(LIMIT) + "'}}");

    private static final List<String> READABLE = List.of(
            "{'jsonrpc':'2.0','id':%d,'result':{'n':%<d}}",
            "{'result':{'n':%d,'id':1},'jsonrpc':'2.0','id':'%<d'}",
            "\033[0m{'jsonrpc':'2.0','id':%d,'result':{'n':%<d}}\r");

    private static final List<String> UNREADABLE = List.of(
            "{'result':{'id':1,'n':NaN},'jsonrpc':'2.0','id':%d}",
            "{'result':{'id':1,'pad':'" + "x".repeat(LIMIT) + "'},'jsonrpc':'2.0','id':%d}");

    static LongStream seeds() {
        return LongStream.range(0, 12);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void noCallGetsAnothersResult(long seed) {
        Random random = new Random(seed);
        options = options.withMaxLineBytes(LIMIT).withSkipLongLines(true);
        JsonRpcPeer peer = JsonRpcPeer.builder(build(Role.CLIENT)).logger(log).build();
        peer.start().block(PATIENCE);
        List<Integer> ids =
                new ArrayList<>(IntStream.rangeClosed(1, CALLS).boxed().toList());
        List<CompletableFuture<JsonNode>> calls =
                ids.stream().map(id -> peer.request("work", null).toFuture()).toList();
        Collections.shuffle(ids, random);

        StringBuilder output = new StringBuilder();
        Set<Integer> garbled = new HashSet<>();
        for (int id : ids) {
            while (random.nextBoolean()) {
                output.append(line(JUNK, 1 + random.nextInt(CALLS), random));
            }
            if (random.nextInt(5) == 0) {
                garbled.add(id);
            }
            output.append(line(garbled.contains(id) ? UNREADABLE : READABLE, id, random));
        }
        in.give(output.toString());

        for (int id : ids) {
            if (garbled.contains(id)) {
                assertThat(failureOf(calls.get(id - 1))).hasMessageContaining("The MCP server's reply");
            } else {
                assertThat(resultOf(calls.get(id - 1)).get("n").intValue()).isEqualTo(id);
            }
        }
    }

    private static String line(List<String> shapes, int id, Random random) {
        return shapes.get(random.nextInt(shapes.size())).formatted(id).replace('\'', '"') + "\n";
    }
}
