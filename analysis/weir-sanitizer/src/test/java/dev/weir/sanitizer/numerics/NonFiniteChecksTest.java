package dev.weir.sanitizer.numerics;

import static java.lang.Double.NEGATIVE_INFINITY;
import static java.lang.Double.NaN;
import static java.lang.Double.POSITIVE_INFINITY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.input.TraceSanitizer;
import dev.weir.trace.NonFiniteCause;
import dev.weir.trace.NonFiniteCause.Kind;
import dev.weir.trace.OperatorCall;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent.NonFinite;
import dev.weir.trace.TraceEvent.NonFinite.Use;
import dev.weir.trace.ValueRange;
import java.io.ByteArrayInputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class NonFiniteChecksTest {
  private static final ValueRange NAN = range(NaN, NaN);
  private static final ValueRange MASKED = range(NEGATIVE_INFINITY, 0);
  private static final NonFiniteCause LOG = cause(Kind.COMPUTED, "log", range(-1, 1.5), NAN);
  private static final NonFiniteCause EXP =
      cause(Kind.COMPUTED, "exp", range(0, 120), range(1, POSITIVE_INFINITY));
  private static final NonFiniteCause MASK = cause(Kind.CONSTANT, "full", MASKED, MASKED);

  private static ValueRange range(double min, double max) {
    return new ValueRange(null, "float32", List.of(8L), min, max);
  }

  private static NonFiniteCause cause(
      Kind kind, String name, ValueRange input, ValueRange output, NonFiniteCause... sources) {
    var call =
        new OperatorCall(
            name,
            "blocks.0",
            37L,
            null,
            null,
            List.of(name + ".py:7"),
            List.of(input),
            List.of(output));
    return new NonFiniteCause(kind, call, false, List.of(sources));
  }

  private static NonFiniteCause scaled(NonFiniteCause cause) {
    return new NonFiniteCause(cause.kind(), cause.call(), true, cause.sources());
  }

  private static NonFinite use(Use use, NonFiniteCause... causes) {
    return new NonFinite(use, null, List.of(causes), 1, null, Origin.NONE);
  }

  private static List<Finding> check(NonFinite... events) {
    var sanitizer = new Sanitizer();
    List.of(events).forEach(sanitizer);
    return sanitizer.finish().findings();
  }

  private static List<String> blamed(NonFinite... events) {
    return check(events).stream().map(finding -> finding.call().name()).toList();
  }

  @Test
  void aCauseIsOneErrorWhateverItsUsesAndItKeepsItsOperator() {
    var sanitizer = new TraceSanitizer(Suppressions.NONE, _ -> {}, (_, _) -> {});
    sanitizer.accept(use(Use.LOSS, LOG));
    sanitizer.accept(use(Use.GRADIENT, LOG));
    sanitizer.accept(new NonFinite(Use.LOSS, null, List.of(LOG), 14, null, Origin.NONE));

    List<Finding> findings = sanitizer.finish().findings();
    assertThat(findings).hasSize(1);
    Finding finding = findings.getFirst();
    assertThat(finding.severity()).isEqualTo(Severity.ERROR);
    assertThat(finding.count()).isEqualTo(14);
    assertThat(finding.message()).contains("`log`", "`blocks.0`", "step 37", "[-1, 1.5]");
    assertThat(sanitizer.operatorChecks().of(finding).orElseThrow().call()).isEqualTo(LOG.call());
  }

  @Test
  void anOverflowIsBlamedForTheNanThatItBecomesAndAMaskIsNot() {
    NonFiniteCause fromOverflow = cause(Kind.COMPUTED, "norm", MASKED, NAN, MASK, EXP);
    NonFiniteCause fromMask = cause(Kind.COMPUTED, "softmax", MASKED, NAN, MASK);

    assertThat(blamed(use(Use.HOST, fromOverflow, fromMask), use(Use.UNUSED, EXP)))
        .containsExactly("exp", "softmax");
  }

  @ParameterizedTest
  @EnumSource(names = {"HOST", "UNUSED", "SENT", "PARAMETER"})
  void masksAndUninitializedMemoryAreNoFault(Use use) {
    assertThat(
            check(
                use(use, MASK),
                use(use, cause(Kind.COMPUTED, "log", range(0, 1), MASKED)),
                use(use, cause(Kind.COMPUTED, "_to_copy", range(-3.4e38, 0), MASKED)),
                use(use, cause(Kind.OPAQUE, "compiled_region", range(0, 1), MASKED)),
                use(use, cause(Kind.UNINITIALIZED, "mul", MASKED, MASKED))))
        .isEmpty();
  }

  @Test
  void aMaskThatReachesTheLossIsAFaultUnlessAnotherCauseExplainsThat() {
    assertThat(blamed(use(Use.LOSS, MASK))).containsExactly("full");
    assertThat(blamed(use(Use.LOSS, MASK, EXP))).containsExactly("exp");
  }

  @Test
  void aScalerExcusesAnOverflowUntilItPersistsBelowAScaleOfOne() {
    List<NonFiniteCause> overflow = List.of(scaled(EXP));

    assertThat(check(use(Use.HOST, scaled(EXP)), use(Use.SCALER, scaled(EXP), LOG))).isEmpty();
    assertThat(check(new NonFinite(Use.SCALER, null, overflow, 30, 2.0, Origin.NONE))).isEmpty();
    assertThat(check(new NonFinite(Use.SCALER, null, overflow, 1, 0.5, Origin.NONE))).isEmpty();
    assertThat(check(new NonFinite(Use.SCALER, null, overflow, 18, 0.5, Origin.NONE))).hasSize(1);
    assertThat(blamed(use(Use.PARAMETER, scaled(EXP)))).containsExactly("exp");
    assertThat(blamed(use(Use.SCALER, scaled(LOG)))).containsExactly("log");
  }

  @Test
  void anOverflowThatArithmeticHidesIsAWarningUnlessItIsAnErrorToo() {
    assertThat(check(use(Use.ARITHMETIC, EXP)))
        .extracting(Finding::severity)
        .containsExactly(Severity.WARNING);
    assertThat(check(use(Use.ARITHMETIC, EXP), use(Use.PARAMETER, EXP)))
        .extracting(Finding::severity)
        .containsExactly(Severity.ERROR);
  }

  @Test
  void aNanThatIsOnlyComparedIsAWarningUnlessItIsAnErrorTooOrWasMeant() {
    assertThat(check(use(Use.COMPARED, LOG)))
        .extracting(Finding::severity)
        .containsExactly(Severity.WARNING);
    assertThat(check(use(Use.COMPARED, LOG), use(Use.UNUSED, LOG)))
        .extracting(Finding::severity)
        .containsExactly(Severity.ERROR);
    assertThat(check(use(Use.COMPARED, cause(Kind.CONSTANT, "full", NAN, NAN)))).isEmpty();
  }

  @Test
  void anOptimizersZeroDivisorInFloat16IsPutDownToItsEpsilon() {
    var zeros = new ValueRange(null, "float16", List.of(8L), 0, 0);
    var update =
        new OperatorCall(
            "addcdiv",
            null,
            1L,
            OperatorCall.Phase.UPDATE,
            null,
            List.of("train.py:9"),
            List.of(range(-1, 1), range(0, 2), zeros),
            List.of(new ValueRange(null, "float16", List.of(8L), NaN, NaN)));

    Finding finding =
        check(use(Use.PARAMETER, new NonFiniteCause(Kind.COMPUTED, update, false, List.of())))
            .getFirst();
    assertThat(finding.message()).contains("from the inputs [-1, 1], [0, 2] and [0, 0];");
    assertThat(finding.fix()).contains("1e-8 is 0 in float16");
  }

  @Test
  void aLibraryMayReadItsOwnNanButNoOtherCodeMay() {
    List<String> site = List.of("train.py:3", "/site-packages/lib/table.py:7");
    var call = new OperatorCall("lerp", null, 1L, null, null, site, List.of(), List.of(NAN));
    var made = List.of(new NonFiniteCause(Kind.COMPUTED, call, false, List.of()));
    Origin inside = Origin.at("train.py:3", "/site-packages/lib/table.py:9");
    Origin outside = Origin.at("train.py:4", "/site-packages/lib/pipeline.py:9");

    assertThat(check(new NonFinite(Use.HOST, null, made, 1, null, inside))).isEmpty();
    assertThat(check(new NonFinite(Use.HOST, null, made, 1, null, outside))).hasSize(1);
  }

  @Test
  void aFindingsOwnRuleSuppressesItAndNoOtherCause() {
    String rule = Suppressions.ruleFor(check(use(Use.LOSS, LOG)).getFirst());
    var sanitizer = new Sanitizer(Suppressions.parse(rule, "rules"), _ -> {});
    sanitizer.accept(use(Use.LOSS, LOG, EXP));

    assertThat(sanitizer.finish().findings())
        .extracting(finding -> finding.call().name())
        .containsExactly("exp");
  }

  @Test
  void aMalformedRangeIsNamed() {
    String line =
        "{'op':'non_finite','kind':'loss','causes':[{'name':'log','inputs':[{'min':'x','max':1}]}]}\n";
    var trace = new ByteArrayInputStream(line.replace('\'', '"').getBytes(StandardCharsets.UTF_8));

    assertThatThrownBy(() -> new Sanitizer().check(trace, "t.jsonl"))
        .hasMessageContainingAll("`causes`[0]", "`inputs`[0]", "field `min` must be a number");
  }
}
