package dev.weir.sanitizer;

import static dev.weir.sanitizer.Traces.check;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.trace.file.TraceException;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SuppressionsTest {
  private static final String RACE =
      """
      {'op':'alloc','buffer':'x#2','bytes':8}
      {'op':'launch','stream':'a','name':'upload','writes':[{'buffer':'x#2'}],'site':'com/acme/Model.java:12'}
      {'op':'launch','stream':'b','name':'blur','reads':[{'buffer':'x#2'}],'site':['my lib/Blur.java:5','Main.java:9']}
      """;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      kind=race                             | true
      kind=*race  # a comment               | true
      kind=reuse-race                       | false
      name=upload name=blur name=x          | true
      name=blur name=y                      | false
      name=blu                              | false
      name=b*u*                             | true
      name=blur*r                           | false
      site=Model.java:12 site=Main.java     | true
      site=acme/Model.java                  | true
      site=Model.java:1                     | false
      site=odel.java                        | false
      site="my lib/*"                       | true
      kind=leak site=Model.java:12          | false
      """)
  void everyTermMustMatch(String rule, boolean silenced) throws TraceException {
    Verdict verdict = check(RACE, rule);

    assertThat(verdict.findings()).hasSize(silenced ? 0 : 1);
    assertThat(verdict.suppressed()).isEqualTo(silenced ? 1 : 0);
  }

  @Test
  void aSuppressedRaceHidesNoOtherBufferAtTheSameSites() throws TraceException {
    assertThat(check(RACE + RACE.replace("x#2", "y"), "name=x").findings())
        .extracting(Finding::buffer)
        .containsExactly("y");
  }

  @Test
  void theSuggestedRuleSilencesItsFindingWhateverTheSiteHolds() throws TraceException {
    String odd = RACE.replace("Blur.java", "a*b \\\" \\\\ \\n #c.java");
    String rule = Suppressions.ruleFor(check(odd).findings().getFirst());

    assertThat(check(odd, rule).findings()).isEmpty();
    assertThat(check(odd.replace("a*b", "aXb"), rule).findings()).hasSize(1);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      kind=rase            | `rase` is not a kind of finding
      file=A.java          | `file` is not a key
      race                 | `race` needs `=` and a value
      kind= race           | `kind` needs `=` and a value
      name="open           | never closed
      kind=race kind=leak  | a finding has one kind
      """)
  void aMalformedRuleIsRefusedWithItsLine(String rule, String cause) {
    assertThatThrownBy(() -> Suppressions.parse("# first\n" + rule, "rules.txt"))
        .hasMessageStartingWith("rules.txt: line 2: ")
        .hasMessageContaining(cause);
  }

  @Test
  void filesAsWindowsSavesThemAreReadAndLegacyEncodingsRefused(@TempDir Path folder)
      throws IOException {
    Path file = folder.resolve("rules.txt");
    var call = new Call("read", 1, 1, "flou_é", null, List.of());
    for (Charset charset : List.of(UTF_8, UTF_16LE, UTF_16BE)) {
      Files.writeString(file, "\uFEFFname=flou_é\r\n", charset);
      assertThat(Suppressions.read(file).matches(FindingKind.RACE, call, null, null)).isTrue();
    }

    Files.writeString(file, "\nname=flou_é\n", ISO_8859_1);
    assertThatThrownBy(() -> Suppressions.read(file)).hasMessageContaining("line 2: is not UTF-8");
  }
}
