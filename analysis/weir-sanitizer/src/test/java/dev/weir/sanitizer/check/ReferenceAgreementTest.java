package dev.weir.sanitizer.check;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.check.Reference.Truth;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.BitSet;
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

/** Holds the sanitizer to the format's promise, against {@link Reference}. */
class PromiseTest {
  /**
   * The standard one; a census after nearly every event; memos at once; and every bound at once.
   */
  private static final List<CompactionLimits> BUDGETS =
      List.of(
          CompactionLimits.STANDARD,
          new CompactionLimits(0, 0, Long.MAX_VALUE, Long.MAX_VALUE, 1024, 24),
          new CompactionLimits(20, 0, Long.MAX_VALUE, Long.MAX_VALUE, 1024, 0),
          new CompactionLimits(3, 0, 0, 0, 1, 0));

  @Property(tries = 1500, seed = "20261225", shrinking = ShrinkingMode.OFF)
  void theFirstErrorIsFoundOnItsLineAndEveryFindingIsTrue(@ForAll("seeds") long seed) {
    List<TraceEvent> trace = RandomTrace.of(seed);
    List<Truth> truths = Reference.of(trace).truths;
    Optional<Truth> firstError =
        truths.stream().filter(truth -> truth.severity() == Severity.ERROR).findFirst();

    for (CompactionLimits budget : BUDGETS) {
      List<Finding> findings = check(trace, budget);
      assertThat(
              findings.stream()
                  .filter(f -> f.severity() == Severity.ERROR)
                  .map(f -> f.call().line())
                  .findFirst())
          .as("the first error's line, under %s", budget)
          .isEqualTo(firstError.map(Truth::line));
      for (Finding finding : findings) {
        assertThat(isTrue(finding, truths)).as("%s is true, under %s", finding, budget).isTrue();
      }
      if (firstError.isEmpty()) {
        assertNoWarningIsMissed(truths, findings);
      }
    }

    Statistics.collect(firstError.map(Truth::kind).map(FindingKind::toString).orElse("clean"));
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
   * A guessed write may take the place of a guess before it, so only the first guess is promised.
   */
  private static void assertNoWarningIsMissed(List<Truth> truths, List<Finding> findings) {
    assertThat(
            findings.stream()
                .filter(f -> f.assumed() && f.kind() != FindingKind.EARLY_FREE)
                .map(f -> f.call().line())
                .findFirst())
        .isEqualTo(
            truths.stream()
                .filter(t -> t.assumed() && t.kind() != FindingKind.EARLY_FREE)
                .map(Truth::line)
                .findFirst());
    for (FindingKind kind :
        List.of(FindingKind.EARLY_FREE, FindingKind.UNRECORDED_WAIT, FindingKind.LEAK)) {
      assertThat(
              findings.stream().filter(f -> f.kind() == kind).map(f -> f.call().line()).findFirst())
          .as("the first %s", kind)
          .isEqualTo(truths.stream().filter(t -> t.kind() == kind).map(Truth::line).findFirst());
    }
    assertThat(
            findings.stream()
                .filter(f -> f.kind() == FindingKind.LEAK)
                .mapToLong(Finding::count)
                .sum())
        .isEqualTo(truths.stream().filter(t -> t.kind() == FindingKind.LEAK).count());
  }

  private static boolean states(Truth truth, Finding finding) {
    long from = finding.other() == null ? 0 : finding.other().firstLine();
    long to = finding.other() == null ? 0 : finding.other().line();
    return truth.kind() == finding.kind()
        && truth.severity() == finding.severity()
        && truth.assumed() == finding.assumed()
        && truth.line() == finding.call().line()
        && from <= truth.otherLine()
        && truth.otherLine() <= to
        && Objects.equals(truth.buffer(), finding.buffer());
  }

  private static boolean isTrue(Finding finding, List<Truth> truths) {
    List<Truth> stated = truths.stream().filter(truth -> states(truth, finding)).toList();
    if (stated.isEmpty() || stated.getFirst().bytes() == null) {
      return !stated.isEmpty();
    }
    var shared = new BitSet();
    stated.forEach(truth -> shared.or(truth.bytes()));
    Finding.Range range = finding.range();
    return range.bytes() > 0
        && shared.nextClearBit((int) range.offset()) >= range.offset() + range.bytes();
  }

  private static List<Finding> check(List<TraceEvent> trace, CompactionLimits budget) {
    var checker = new Checker(Suppressions.NONE, _ -> {}, budget);
    for (int i = 0; i < trace.size(); i++) {
      checker.check(trace.get(i), i + 1L);
    }
    return checker.finish().findings();
  }
}
