package dev.sluice.mcp;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.annotation.JsonRawValue;
import dev.sluice.transport.JsonLines;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.jackson3.JacksonMcpJsonMapper;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.LoggingLevel;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.DoubleAdder;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.json.JsonMapper;

class SdkJsonTest {

    private final McpJsonMapper mapper = McpJsonDefaults.getMapper();
    private final SdkJson json = new SdkJson(mapper);

    @ParameterizedTest
    @ValueSource(
            strings = {
                "'text'",
                "true",
                "null",
                "7",
                "-2147483649",
                "9223372036854775808",
                "0.1",
                "2.0",
                "1e2",
                "1e999",
                "[]",
                "[1,[null,{'b':{},'a':2.5}]]"
            })
    void aTreeBecomesWhatTheMapperWouldHaveRead(String value) throws IOException {
        String text = "{'value':" + value + "}";

        assertThat(json.value(Wire.json(text))).isEqualTo(mapper.readValue(text.replace('\'', '"'), Object.class));
    }

    @Test
    void anErrorFromAGetterBecomesAnExceptionThatReactorSignals() {
        Object broken = new Object() {
            public int getValue() {
                throw new NoClassDefFoundError("in a getter");
            }
        };

        StepVerifier.create(Mono.fromSupplier(() -> json.tree(broken)))
                .verifyErrorSatisfies(
                        failure -> assertThat(failure).hasRootCauseInstanceOf(NoClassDefFoundError.class));
    }

    @Test
    void aMapperThatReadsExactFractionsGetsThem() {
        SdkJson exact = new SdkJson(new JacksonMcpJsonMapper(JsonMapper.builder()
                .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
                .build()));

        assertThat(exact.value(Wire.json("{'price':0.12345678901234567890123}")))
                .isEqualTo(Map.of("price", new BigDecimal("0.12345678901234567890123")));
    }

    static Stream<Object> values() {
        return Stream.of(
                "text",
                'c',
                (byte) 1,
                (short) 2,
                Long.MAX_VALUE,
                0.1f,
                0.1,
                Double.NaN,
                Float.NEGATIVE_INFINITY,
                new BigDecimal("0.123456789012345678901230"),
                BigInteger.TEN.pow(30),
                new byte[] {1, 2, 3},
                new int[] {1, 2},
                new DoubleAdder(),
                Arrays.asList("a", null),
                Map.of(1, List.of()),
                Instant.EPOCH,
                new UUID(1, 2),
                LoggingLevel.DEBUG,
                new Raw("{\n \"a\": [1]\n}"),
                Wire.json("{'tree':[1.50]}"),
                CallToolResult.builder().addTextContent("hello").build());
    }

    @ParameterizedTest
    @MethodSource("values")
    void aValueLeavesAsTheMapperWouldHaveWrittenIt(Object value) throws IOException {
        Map<String, Object> params = Map.of("value", value);

        ByteBuffer line = JsonLines.encode(json.tree(params));

        assertThat(line)
                .isEqualTo(JsonLines.encode(JsonLines.decode(ByteBuffer.wrap(mapper.writeValueAsBytes(params)))));
    }

    @Test
    void aValueThatCanBeReadOnlyOnceLeavesWhole() {
        List<Object> value = List.of(List.of("a", "b").iterator(), new DoubleAdder());

        assertThat(json.tree(value).path(0))
                .isEqualTo(Wire.json("{'rows':['a','b']}").path("rows"));
    }

    record Raw(@JsonRawValue String json) {}
}
