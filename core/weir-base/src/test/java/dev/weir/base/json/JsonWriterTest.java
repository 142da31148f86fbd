package dev.weir.base.json;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.math.BigInteger;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class JsonWriterTest {
  @Test
  void membersKeepTheirOrderAndOnlyPutWritesNull() {
    var members =
        new JsonWriter.Members()
            .put("z", null)
            .putIfNotNull("absent", null)
            .putIfNotNull("a", List.of(true, Map.of(1, "one")));

    assertThat(line(members)).isEqualTo("{\"z\":null,\"a\":[true,{\"1\":\"one\"}]}\n");
  }

  @Test
  void numbersAreExactAndNonFiniteOnesAreStrings() {
    assertThat(line(List.of(Long.MIN_VALUE, BigInteger.TWO.pow(64), 0.1f, -0.0)))
        .isEqualTo("[-9223372036854775808,18446744073709551616,0.1,-0.0]\n");
    assertThat(line(List.of(Double.NaN, Float.NEGATIVE_INFINITY)))
        .isEqualTo("[\"NaN\",\"-Infinity\"]\n");
  }

  @Test
  void anyTextBecomesOneLineOfAsciiThatReadsBack() {
    String text = "é\n\"\\\0😀";
    byte[] written = JsonWriter.line(text);

    assertThat(new String(written, ISO_8859_1)).matches("[ -~]+\n");
    assertThat(Json.parse(new ByteArrayInputStream(written)).string()).isEqualTo(text);
  }

  @Test
  void aJsonValueIsWrittenAsWhatItConvertsTo() {
    JsonValue pair = () -> List.of(1, 2);

    assertThat(line(Map.of("pair", pair))).isEqualTo("{\"pair\":[1,2]}\n");
  }

  @Test
  void theStreamIsLeftOpen() {
    var out =
        new ByteArrayOutputStream() {
          @Override
          public void close() {
            throw new AssertionError("closed");
          }
        };
    JsonWriter.write(1, out);
    JsonWriter.write(2, out);

    assertThat(out.toString(UTF_8)).isEqualTo("1\n2\n");
  }

  @Test
  void whatJsonCannotRepresentIsRejected() {
    var holder = new JsonWriter.Members();
    holder.put("self", holder);

    assertThatIllegalArgumentException()
        .isThrownBy(() -> line(holder))
        .withMessageContaining("contains itself");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> line(List.of(Duration.ZERO)))
        .withMessageStartingWith("a Duration is not a string");
  }

  private static String line(Object value) {
    return new String(JsonWriter.line(value), US_ASCII);
  }
}
