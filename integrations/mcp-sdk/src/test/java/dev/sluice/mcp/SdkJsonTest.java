package dev.sluice.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.annotation.JsonRawValue;
import dev.sluice.transport.JsonLines;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.jackson3.JacksonMcpJsonMapper;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.LoggingLevel;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.DoubleAdder;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.core.Base64Variants;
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
                new byte[] {-1, -2},
                ByteBuffer.wrap(new byte[] {1, 2, 3}, 1, 2),
                new char[] {'a', 'b'},
                new double[] {0.5, Double.NaN},
                Optional.of(Optional.empty()),
                Map.of("a", Map.of(), "b", List.of(List.of())),
                Duration.ofMillis(1500),
                new AtomicLong(7),
                new DoubleAdder(),
                new Raw("7"),
                new int[] {1, 2},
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

        for (McpJsonMapper writer : List.of(mapper, unknownKind(mapper))) {
            ByteBuffer line = JsonLines.encode(new SdkJson(writer).tree(params));

            ByteBuffer expected = JsonLines.encode(JsonLines.decode(ByteBuffer.wrap(writer.writeValueAsBytes(params))));
            assertThat(UTF_8.decode(line).toString())
                    .isEqualTo(UTF_8.decode(expected).toString());
        }
    }

    @Test
    void onlyAJackson3MapperBuildsTreesItself() {
        Map<String, Integer> value = Map.of("a", 1);

        assertThat(new Jackson3Trees(mapper).tryTree(value)).isEqualTo(Wire.json("{'a':1}"));
        assertThat(new Jackson3Trees(unknownKind(mapper)).tryTree(value)).isNull();
    }

    @Test
    void bytesLeaveInTheMappersOwnBase64() {
        SdkJson urlSafe = new SdkJson(new JacksonMcpJsonMapper(JsonMapper.builder()
                .defaultBase64Variant(Base64Variants.MODIFIED_FOR_URL)
                .build()));

        assertThat(urlSafe.tree(Map.of("a", new byte[] {-1, -2}))).isEqualTo(Wire.json("{'a':'__4'}"));
    }

    private static McpJsonMapper unknownKind(McpJsonMapper mapper) {
        return (McpJsonMapper) Proxy.newProxyInstance(
                McpJsonMapper.class.getClassLoader(),
                new Class<?>[] {McpJsonMapper.class},
                (proxy, method, arguments) -> method.invoke(mapper, arguments));
    }

    record Raw(@JsonRawValue String json) {}
}
