package dev.weir.sanitizer.numerics;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.finding.PrecisionCoverage;
import dev.weir.sanitizer.input.TraceSanitizer;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceException;
import java.io.ByteArrayInputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PrecisionChecksTest {
  private TraceSanitizer sanitizer = new TraceSanitizer(Suppressions.NONE, _ -> {}, (_, _) -> {});

  @ParameterizedTest
  @CsvSource(
      textBlock =
          """
          # kind,        dtype,    compute,  scale, terms, stores, explained, unexplained
          exact,         float32,  float32,  1,     1,     0,      5.9e-8,    6.1e-8
          exact,         bfloat16, bfloat16, 1,     1,     0,      0.0039,    0.004
          elementwise,   float32,  float32,  1,     1,     0,      1.9e-6,    2.1e-6
          elementwise,   float32,  float32,  100,   1,     0,      1.9e-4,    2.1e-4
          elementwise,   float16,  float16,  1,     1,     0,      0.0024,    0.0025
          elementwise,   float64,  float64,  1,     1,     0,      2.9e-11,   3.1e-11
          sum,           float32,  float32,  1,     1024,  0,      3.4e-5,    3.6e-5
          sum,           float32,  float32,  32,    1024,  0,      1.6e-4,    1.7e-4
          sum,           float32,  tfloat32, 32,    1024,  0,      0.062,     0.064
          sum,           bfloat16, bfloat16, 32,    1024,  0,      0.043,     0.044
          sum,           bfloat16, bfloat16, 32,    1024,  4,      0.26,      0.28
          convolution,   float32,  float32,  32,    1024,  0,      5.7e-4,    5.9e-4
          normalization, float32,  float32,  1,     64,    0,      1.9e-6,    2.1e-6
          normalization, float32,  float32,  1,     1024,  0,      3.3e-5,    3.4e-5
          normalization, bfloat16, bfloat16, 1,     64,    0,      0.019,     0.02
          general,       float32,  float32,  1,     64,    0,      2.1e-5,    2.2e-5
          """)
  void theBoundFollowsTheTypeAndTheSums(
      String kind,
      String dtype,
      String compute,
      double scale,
      int terms,
      int stores,
      double explained,
      double unexplained)
      throws TraceException {
    String element =
        "'expected':1,'actual':1,'scale':%s,'terms':%s,'stores':%s,'compute':'%s','error':"
            .formatted(scale, terms, stores, compute);

    List<Finding> findings =
        check(
            call("right", "a.py:1", kind, dtype, element + explained),
            call("wrong", "a.py:2", kind, dtype, element + unexplained));

    assertThat(findings).extracting(each -> each.call().name()).containsExactly("wrong");
  }

  @Test
  void aFindingGivesThePlaceTheElementAndTheBound() throws TraceException {
    Finding finding = check(impreciseTanh("a.py:25")).getFirst();

    assertThat(finding.kind()).isEqualTo(FindingKind.IMPRECISE);
    assertThat(finding.severity()).isEqualTo(Severity.ERROR);
    assertThat(finding.call().site()).containsExactly("a.py:25");
    assertThat(finding.message())
        .isEqualTo(
            "`tanh` is imprecise in `blocks.0` at step 3: element [2, 5] of its result is 0.5, but float64 gives 0.50025; the error is 0.00025, and float32 explains at most 9.8e-07");
    assertThat(sanitizer.operatorChecks().of(finding).orElseThrow().measured())
        .containsEntry("error", 0.00025)
        .containsKey("bound");
  }

  @Test
  void anIntegerMustBeExactAndANanIsNeverExplained() throws TraceException {
    List<Finding> findings =
        check(
            call("add", "a.py:1", "elementwise", "int64", values("7", "7", "0")),
            call("cumsum", "a.py:2", "sum", "int64", values("16777216", "16777217", "1")),
            call(
                "_softmax",
                "a.py:3",
                "normalization",
                "float32",
                values("'NaN'", "1", "'Infinity'") + ",'compute':'float32'"));

    assertThat(findings).hasSize(2);
    assertThat(findings.getFirst().message())
        .contains("`cumsum` is wrong", "is 16777216, but float64 gives 16777217");
    assertThat(findings.getLast().message())
        .contains("`_softmax` is wrong")
        .endsWith("is NaN, but float64 gives 1");
  }

  @Test
  void oneKernelIsOneFindingWhereverItIsCalled() throws TraceException {
    List<Finding> findings =
        check(impreciseTanh("a.py:1"), impreciseTanh("b.py:9").replace("tanh", "tanh_"));

    assertThat(findings).singleElement().extracting(Finding::count).isEqualTo(2L);
  }

  @Test
  void aRuleForOneLineLeavesTheKernelsOtherLines() throws Exception {
    sanitizer =
        new TraceSanitizer(
            Suppressions.parse("kind=imprecise site=a.py:1", "rules"), _ -> {}, (_, _) -> {});

    List<Finding> findings =
        check(impreciseTanh("a.py:1"), impreciseTanh("b.py:9"), impreciseTanh("a.py:1"));

    assertThat(findings).singleElement().extracting(Finding::count).isEqualTo(1L);
    assertThat(findings.getFirst().call().site()).containsExactly("b.py:9");
  }

  @Test
  void whatWasNotRecomputedIsListedAndNotCounted() throws TraceException {
    check(
        impreciseTanh("a.py:1").replace("'kind'", "'partial':true,'kind'"),
        impreciseTanh("a.py:2").replace("tanh", "mm").replace("float32", "float3"),
        "{'op':'not_recomputed','name':'my.kernel','message':'no reference'}");

    assertThat(sanitizer.operatorChecks().checked())
        .containsEntry(TraceEvent.Checked.Kind.PRECISION, 1L);
    assertThat(sanitizer.operatorChecks().precision())
        .isEqualTo(
            new PrecisionCoverage(
                Set.of("tanh"),
                1,
                Map.of(
                    "no reference",
                    Set.of("my.kernel"),
                    "Weir does not know the precision of its type",
                    Set.of("mm"))));
  }

  @Test
  void anElementOfNoOutputIsRejectedWithItsLine() {
    String malformed = impreciseTanh("a.py:1").replace("'index'", "'result':1,'index'");

    assertThatThrownBy(() -> check(malformed))
        .isInstanceOf(TraceException.class)
        .hasMessageContainingAll("line 1", "`result`", "`outputs`");
  }

  private static String impreciseTanh(String site) {
    String element = values("0.5", "0.50025", "0.00025") + ",'compute':'float32'";
    return call("tanh", site, "elementwise", "float32", element);
  }

  private static String values(String actual, String expected, String error) {
    return "'actual':%s,'expected':%s,'error':%s,'scale':0".formatted(actual, expected, error);
  }

  private static String call(String name, String site, String kind, String dtype, String element) {
    return ("{'op':'recomputed','name':'%s','site':'%s','module':'blocks.0','step':3,'kind':'%s',"
            + "'outputs':[{'name':'result 0','dtype':'%s','shape':[4,8]}],"
            + "'elements':[{'index':[2,5],%s}]}")
        .formatted(name, site, kind, dtype, element);
  }

  private List<Finding> check(String... lines) throws TraceException {
    String trace = String.join("\n", lines).replace('\'', '"') + "\n";
    return sanitizer
        .check(new ByteArrayInputStream(trace.getBytes(StandardCharsets.UTF_8)), "trace")
        .findings();
  }
}
