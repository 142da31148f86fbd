package dev.weir.diff.compare;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.numerics.Tolerance;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Assessment.Conclusion;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorSet;
import dev.weir.diff.testing.OddRuns;
import dev.weir.dump.format.TensorRole;
import dev.weir.dump.settings.NameFilter;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Whatever can be compared can be assessed, and the assessment leaves the verdict alone. */
class OddInputTest {
  private static final int SEEDS = Integer.getInteger("weir.seeds", 400);

  @Test
  void oddRunsAreAssessed() throws IOException {
    int assessed = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
      try {
        assessed += assess(seed) ? 1 : 0;
      } catch (RuntimeException | AssertionError failure) {
        throw new AssertionError("seed " + seed, failure);
      }
    }
    assertThat(assessed).isGreaterThan(SEEDS / 2);
  }

  /** Returns whether the runs had anything to compare. */
  private static boolean assess(int seed) throws IOException {
    var runs = new OddRuns(seed);
    TensorSet expected = runs.expected();
    TensorSet actual = runs.actual();
    Tolerance tolerance = seed % 5 == 0 ? new Tolerance.Bits() : new Tolerance.ByType();
    var options =
        new CompareOptions(tolerance, null, List.of(), NameFilter.ALL, null, seed % 3 == 0);
    var comparer = new RunComparer(options, 1, new ReadProgress());
    Comparison plain;
    try {
      plain = comparer.compareWithoutAssessment(expected, actual);
    } catch (IOException _) {
      return false;
    }

    Comparison assessed = comparer.compare(expected, actual);

    assertThat(assessed.verdict()).isEqualTo(plain.verdict());
    assertThat(outline(assessed)).isEqualTo(outline(plain));
    Conclusion conclusion = assessed.assessment().conclusion();
    if (conclusion.isHarmless()) {
      assertThat(assessed.unverified()).isEmpty();
      assertThat(
              assessed.aligned().stream()
                  .filter(OddInputTest::isSpoiltResult)
                  .map(Difference::name))
          .isEmpty();
    }
    return true;
  }

  private static List<String> outline(Comparison comparison) {
    return comparison.tensors().stream()
        .map(each -> each.position() + each.name() + each.verdict())
        .toList();
  }

  /** Whether only one side of a gradient, a new weight or a file's tensor has some NaN. */
  private static boolean isSpoiltResult(Difference pair) {
    TensorRole role = pair.provenanceEntry().provenance().role();
    Difference.ErrorMetrics metrics = pair.outcome().metrics();
    return (role == TensorRole.GRADIENT
            || role == TensorRole.UPDATED
            || pair.position().step() == null)
        && metrics != null
        && Double.isNaN(metrics.relativeL2());
  }
}
