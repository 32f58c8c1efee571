package dev.sluice.transport;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static dev.sluice.transport.testkit.internal.Messages.request;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.slf4j.event.Level;
import reactor.core.publisher.Mono;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.PropertyNamingStrategies;
import tools.jackson.databind.json.JsonMapper;

/** Parameters and results in the user's own types. */
class TypedCallsTest extends PeerFixture {
    record Order(String itemName, int count, List<Integer> sizes) {
        Order {
            if (count < 0) {
                throw new IllegalArgumentException("count must not be negative");
            }
        }
    }

    record Receipt(int totalPrice) {}

    /** A result whose class is not all there. */
    public static final class Unlinked {
        public int getValue() {
            throw new NoClassDefFoundError("missing");
        }
    }

    private final JsonMapper mapper = JsonMapper.builder()
            .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
            .enable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .build();

    @Test
    void aHandlerTakesAndGivesThemThroughTheUsersMapper() {
        startShop();

        send("'id':1,'method':'order','params':{'item_name':'tea','count':3,'sizes':[]}");

        assertThat(message(1).get("result")).isEqualTo(json("{'total_price':6}"));
    }

    @Test
    void theProtocolsOwnMetaMemberIsNoUnknownParameter() {
        startShop();

        send("'id':1,'method':'order','params':{'item_name':'tea','count':3,'_meta':{'progressToken':1}}");

        assertThat(message(1).get("result")).isEqualTo(json("{'total_price':6}"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'count':'many'}            | params.count is missing or has a wrong value
            {}                          | params.count is missing or has a wrong value
            {'count':1,'sizes':[1,{}]}  | params.sizes[1] is missing or has a wrong value
            {'count':1,'colour':'red'}  | params.colour is not known
            {'count':-1}                | params was refused: count must not be negative
            [1]                         | params is missing or has a wrong value
            """)
    void parametersThatDoNotFitAreAnsweredWithThePlaceOfTheFault(String params, String reason) {
        startShop();

        send("'id':1,'method':'order','params':" + params);

        assertThat(message(1).get("error"))
                .isEqualTo(json("{'code':-32602}").put("message", "Invalid params: " + reason));
    }

    @Test
    void aTypeThatNothingCouldFitIsTheHandlersFault() {
        start(builder -> builder.onRequest("run", Runnable.class, (params, call) -> Mono.empty()));

        send("'id':1,'method':'run','params':{}");

        assertThat(message(1).at("/error/code").intValue()).isEqualTo(-32603);
        assertThat(log.lines(Level.ERROR)).singleElement().asString().contains("java.lang.Runnable");
    }

    @Test
    void aLateResultThatThrowsAnErrorAsItIsConvertedIsStillAnswered() {
        start(builder -> builder.onRequest(
                "get",
                Object.class,
                (params, call) -> Mono.delay(Duration.ofMillis(1)).thenReturn(new Unlinked())));

        send("'id':1,'method':'get'");

        assertThat(message(1).at("/error/code").intValue()).isEqualTo(-32603);
    }

    @Test
    void aCallerGivesAndGetsThem() {
        startShop();

        CompletableFuture<Receipt> fits = peer.request("order", new Order("tea", 1, List.of()), Receipt.class)
                .toFuture();
        CompletableFuture<Receipt> misfit =
                peer.request("order", null, Receipt.class).toFuture();
        assertThat(message(1).get("params")).isEqualTo(json("{'item_name':'tea','count':1,'sizes':[]}"));
        assertThat(message(2)).isEqualTo(request(2, "order"));
        send("'id':1,'result':{'total_price':2}");
        send("'id':2,'result':{'total_price':'free'}");

        assertThat(resultOf(fits)).isEqualTo(new Receipt(2));
        assertThat(failureOf(misfit)).isInstanceOf(JacksonException.class);
    }

    private void startShop() {
        start(builder -> builder.onRequest(
                        "order", Order.class, (order, call) -> Mono.just(new Receipt(2 * order.count())))
                .mapper(mapper));
    }
}
