package dev.weir.base.json;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JsonTest {
  @Test
  void membersAndItemsKeepTheirOrder() {
    Json json = parse("{'z':['b','a'],'a':true}");

    assertThat(json.members().keySet()).containsExactly("z", "a");
    assertThat(json.get("z").strings()).containsExactly("b", "a");
    assertThat(json.get("a").value()).isEqualTo(true);
  }

  @ParameterizedTest
  @ValueSource(strings = {"{}", "{'a':null}"})
  void anAbsentMemberReadsAsNull(String document) {
    Json absent = parse(document).get("a");

    assertThat(absent.isNull()).isTrue();
    assertThat(absent.optionalString()).isNull();
    assertThat(absent.items()).isEmpty();
    assertThat(absent.members()).isEmpty();
    assertThat(absent.countOrZero()).isZero();
    assertThatThrownBy(absent::counts).hasMessage("field `a` must be a list, but is missing");
  }

  @Test
  void countsAreExactUpToTheLimitOfTheirType() {
    assertThat(parse("[0,9007199254740993,9223372036854775807]").counts())
        .containsExactly(0L, (1L << 53) + 1, Long.MAX_VALUE);
    assertThat(parse("2147483647").intCount()).isEqualTo(Integer.MAX_VALUE);
    assertThatThrownBy(parse("2147483648")::intCount)
        .hasMessage("its JSON must be less than 2^31, but is 2147483648");
  }

  @ParameterizedTest
  @ValueSource(strings = {"-1", "9223372036854775808", "1.0", "'1'", "true", "null"})
  void nothingElseIsACount(String document) {
    assertThatIllegalArgumentException()
        .isThrownBy(parse(document)::count)
        .withMessageContaining("must be a whole number");
  }

  @Test
  void nonFiniteNumbersMayBeBareOrQuoted() {
    assertThat(parse("[NaN,'NaN',Infinity,'-Infinity',-0.0,3]").items())
        .extracting(item -> Double.toString(item.number()))
        .containsExactly("NaN", "NaN", "Infinity", "-Infinity", "-0.0", "3.0");
    assertThatThrownBy(parse("'1.5'")::number)
        .hasMessage("its JSON must be a number, but is \"1.5\"");
  }

  @Test
  void aWrongTypeIsNamedByItsPath() {
    Json pid = parse("{'ranks':[{},{'pid':[]}]}").get("ranks").items().get(1).get("pid");

    assertThatThrownBy(pid::string)
        .hasMessage("field `ranks[1].pid` must be a string, but is a list");
  }

  @Test
  void aLongValueIsNotQuotedWhole() {
    assertThatThrownBy(parse("'" + "x".repeat(61) + "'")::number)
        .hasMessageEndingWith("but is \"" + "x".repeat(60) + "\"");
    assertThatThrownBy(parse("9".repeat(100))::count).hasMessageEndingWith("is 100 digits long");
  }

  @Test
  void aMalformedDocumentIsRejectedWithTheCause() {
    assertRejected(" ", "is empty");
    assertRejected("{} {}", "has more after its JSON value");
    assertRejected("{'a':1,'a':2}", "Duplicate");
    assertRejected("{'a':1,}", "is not valid JSON at column 8");
    assertRejected("[\n1,\n", "is not valid JSON at line 3, column");
    assertRejected("[".repeat(100_000), "nesting");
  }

  private static void assertRejected(String document, String cause) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> parse(document))
        .withMessageContaining(cause);
  }

  /** Parses a document that is written with ' for ". */
  private static Json parse(String document) {
    return Json.parse(new ByteArrayInputStream(document.replace('\'', '"').getBytes(UTF_8)));
  }
}
