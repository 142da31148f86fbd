package dev.weir.sanitizer.check;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.check.ReferenceSanitizer.TrueFinding;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.statistics.Statistics;

/**
 * Checks the sanitizer against {@link ReferenceSanitizer} on random traces: the first error is
 * found on its exact line, and every finding is true.
 */
class ReferenceAgreementTest {
  /**
   * The standard limits; a compaction after nearly every event; memoization from the first step;
   * and every limit at its lowest.
   */
  private static final List<CompactionLimits> LIMITS =
      List.of(
          CompactionLimits.STANDARD,
          new CompactionLimits(0, 0, Long.MAX_VALUE, Long.MAX_VALUE, 1024, 24),
          new CompactionLimits(20, 0, Long.MAX_VALUE, Long.MAX_VALUE, 1024, 0),
          new CompactionLimits(3, 0, 0, 0, 1, 0));

  @Property(tries = 1500, seed = "20261225", shrinking = ShrinkingMode.OFF)
  void theFirstErrorIsFoundOnItsLineAndEveryFindingIsTrue(@ForAll("seeds") long seed) {
    List<TraceEvent> trace = RandomInitialization.addTo(RandomTrace.of(seed), seed);
    List<TrueFinding> trueFindings = ReferenceSanitizer.of(trace).trueFindings;
    Optional<TrueFinding> firstError =
        trueFindings.stream()
            .filter(trueFinding -> trueFinding.severity() == Severity.ERROR)
            .findFirst();

    for (CompactionLimits limits : LIMITS) {
      List<Finding> findings = check(trace, limits);
      assertThat(
              findings.stream()
                  .filter(f -> f.severity() == Severity.ERROR)
                  .map(f -> f.call().line())
                  .findFirst())
          .as("the first error's line, under %s", limits)
          .isEqualTo(firstError.map(TrueFinding::line));
      for (Finding finding : findings) {
        assertThat(isTrue(finding, trueFindings))
            .as("%s is true, under %s", finding, limits)
            .isTrue();
      }
      assertNoUninitializedReadIsMissed(trueFindings, findings);
      if (firstError.isEmpty()) {
        assertNoWarningIsMissed(trueFindings, findings);
      }
    }

    Statistics.collect(
        firstError.map(TrueFinding::kind).map(FindingKind::toString).orElse("clean"));
    Statistics.coverage(
        seen -> {
          for (String outcome :
              List.of(
                  "clean",
                  "race",
                  "reuse-race",
                  "early-free",
                  "use-before-alloc",
                  "use-after-free",
                  "double-free",
                  "out-of-bounds",
                  "invalid-handle")) {
            seen.check(outcome).count(count -> count >= 3);
          }
        });
  }

  @Provide
  Arbitrary<Long> seeds() {
    return Arbitraries.randomValue(Random::nextLong);
  }

  /**
   * An assumed write may supersede an earlier assumed access, so only the first assumed finding is
   * guaranteed.
   */
  private static void assertNoWarningIsMissed(
      List<TrueFinding> trueFindings, List<Finding> findings) {
    assertThat(
            findings.stream()
                .filter(f -> f.assumed() && f.kind() != FindingKind.EARLY_FREE)
                .map(f -> f.call().line())
                .findFirst())
        .isEqualTo(
            trueFindings.stream()
                .filter(t -> t.assumed() && t.kind() != FindingKind.EARLY_FREE)
                .map(TrueFinding::line)
                .findFirst());
    for (FindingKind kind :
        List.of(FindingKind.EARLY_FREE, FindingKind.UNRECORDED_WAIT, FindingKind.LEAK)) {
      assertThat(
              findings.stream().filter(f -> f.kind() == kind).map(f -> f.call().line()).findFirst())
          .as("the first %s", kind)
          .isEqualTo(
              trueFindings.stream()
                  .filter(t -> t.kind() == kind)
                  .map(TrueFinding::line)
                  .min(Long::compare));
    }
    assertThat(
            findings.stream()
                .filter(f -> f.kind() == FindingKind.LEAK)
                .mapToLong(Finding::count)
                .sum())
        .isEqualTo(trueFindings.stream().filter(t -> t.kind() == FindingKind.LEAK).count());
  }

  /** Later reads of a buffer may only add to the count of its first finding. */
  private static void assertNoUninitializedReadIsMissed(
      List<TrueFinding> trueFindings, List<Finding> findings) {
    var expected = new HashMap<String, Long>();
    var found = new HashMap<String, Long>();
    trueFindings.stream()
        .filter(t -> t.kind() == FindingKind.UNINITIALIZED_READ)
        .forEach(t -> expected.putIfAbsent(t.buffer(), t.line()));
    findings.stream()
        .filter(f -> f.kind() == FindingKind.UNINITIALIZED_READ)
        .forEach(f -> found.putIfAbsent(f.buffer(), f.call().line()));
    assertThat(found).as("the first uninitialized read of each buffer").isEqualTo(expected);
  }

  private static boolean matches(TrueFinding trueFinding, Finding finding) {
    long from = finding.other() == null ? 0 : finding.other().firstLine();
    long to = finding.other() == null ? 0 : finding.other().line();
    return trueFinding.kind() == finding.kind()
        && trueFinding.severity() == finding.severity()
        && trueFinding.assumed() == finding.assumed()
        && trueFinding.line() == finding.call().line()
        && from <= trueFinding.otherLine()
        && trueFinding.otherLine() <= to
        && Objects.equals(trueFinding.buffer(), finding.buffer());
  }

  private static boolean isTrue(Finding finding, List<TrueFinding> trueFindings) {
    List<TrueFinding> matching =
        trueFindings.stream().filter(trueFinding -> matches(trueFinding, finding)).toList();
    if (matching.isEmpty() || matching.getFirst().bytes() == null) {
      return !matching.isEmpty();
    }
    var shared = new BitSet();
    matching.forEach(trueFinding -> shared.or(trueFinding.bytes()));
    Finding.Range range = finding.range();
    return range.bytes() > 0
        && shared.nextClearBit((int) range.offset()) >= range.offset() + range.bytes();
  }

  private static List<Finding> check(List<TraceEvent> trace, CompactionLimits limits) {
    var checker = new EventChecker(Suppressions.NONE, _ -> {}, limits);
    for (int i = 0; i < trace.size(); i++) {
      checker.check(trace.get(i), i + 1L);
    }
    return checker.finish().findings();
  }
}
