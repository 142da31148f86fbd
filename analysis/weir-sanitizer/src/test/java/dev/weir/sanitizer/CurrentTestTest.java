package dev.weir.sanitizer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.trace.file.TraceException;
import java.io.ByteArrayInputStream;
import org.junit.jupiter.api.Test;

/** Traces that say which test their events belong to. */
class CurrentTestTest {
  private static final String RACE =
      """
      {"op":"alloc","buffer":"x","bytes":4}
      {"op":"launch","stream":"a","writes":[{"buffer":"x"}],"site":"Blur.java:1"}
      {"op":"launch","stream":"b","writes":[{"buffer":"x"}],"site":"Blur.java:2"}
      {"op":"device_sync"}
      {"op":"free","buffer":"x"}
      """;

  @Test
  void theSameBugIsAFindingOfEachTestThatHasIt() throws TraceException {
    Verdict verdict = check(test("'name':'one'") + RACE + test("'name':'two'") + RACE + RACE);

    assertThat(verdict.findings()).extracting(Finding::count).containsExactly(1L, 2L);
    assertThat(verdict.findings().getFirst().message()).endsWith(", in test one");
    assertThat(verdict.findings().getLast().message()).endsWith(", in test two");
  }

  @Test
  void whatATestExpectsIsSuppressedOnlyInThatTest() throws TraceException {
    Verdict verdict =
        check(test("'name':'one','expects':['race']") + RACE + test("'name':null") + RACE);

    assertThat(verdict.suppressed()).isEqualTo(1);
    assertThat(verdict.findings()).singleElement().matches(it -> !it.message().contains("test"));
  }

  @Test
  void anotherKindIsStillFound() throws TraceException {
    assertThat(check(test("'name':'one','expects':['leak']") + RACE).findings())
        .extracting(Finding::kind)
        .containsExactly(FindingKind.RACE);
  }

  private static String test(String fields) {
    return ("{'op':'test'," + fields + "}\n").replace('\'', '"');
  }

  private static Verdict check(String trace) throws TraceException {
    return new Sanitizer().check(new ByteArrayInputStream(trace.getBytes(UTF_8)), "trace");
  }
}
