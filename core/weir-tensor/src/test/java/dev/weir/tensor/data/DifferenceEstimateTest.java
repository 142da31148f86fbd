package dev.weir.tensor.data;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class DifferenceEstimateTest {
  private static final int ROWS = 64;
  private static final List<Integer> WIDTHS = List.of(3, 16, 17, 64, 100, 256, 768, 1024);

  private final SplittableRandom random = new SplittableRandom(1);

  /** Which elements of a matrix are off by the same amount. */
  enum ErrorPattern {
    ROW,
    COLUMN,
    DIAGONAL,
    FIRST_ROWS,
    EVERY_OTHER_COLUMN;

    boolean covers(int row, int column, int width, int choice) {
      return switch (this) {
        case ROW -> row == choice;
        case COLUMN -> column == choice % width;
        case DIAGONAL -> column == (row + choice) % width;
        case FIRST_ROWS -> row <= choice;
        case EVERY_OTHER_COLUMN -> row >= choice && column % 2 == 0;
      };
    }
  }

  @ParameterizedTest
  @EnumSource
  void theSketchOfAStructuredErrorHasItsSize(ErrorPattern pattern) {
    var ratios = new ArrayList<Double>();
    for (int width : WIDTHS) {
      for (int choice = 0; choice < ROWS; choice += 7) {
        var error = new float[ROWS * width];
        for (int i = 0; i < error.length; i++) {
          error[i] = pattern.covers(i / width, i % width, width, choice) ? 1 : 0;
        }
        Summary summary = summarize(error);
        ratios.add(summary.sketch().norm() / summary.norm());
      }
    }

    assertThat(ratios).allSatisfy(ratio -> assertThat(ratio).isBetween(0.4, 2.0));
    assertThat(ratios.stream().mapToDouble(ratio -> ratio * ratio).average().orElseThrow())
        .isCloseTo(1, withinPercentage(33));
  }

  @Test
  void itSeesTheLastBitOfAFloat() {
    float[] first = gaussians(100_000);
    float[] second = first.clone();
    double squares = 0;
    for (int i = 0; i < first.length; i++) {
      second[i] = random.nextBoolean() ? Math.nextUp(first[i]) : Math.nextDown(first[i]);
      squares += Math.pow((double) second[i] - first[i], 2);
    }

    DifferenceEstimate estimate = estimate(summarize(first), summarize(second), first.length);

    assertThat(estimate.samples()).isEqualTo(16);
    assertThat(estimate.norm()).isCloseTo(Math.sqrt(squares), withinPercentage(40));
    assertThat(estimate.lowerBound()).isPositive().isLessThan(Math.sqrt(squares));
  }

  @Test
  void oneWrongElementIsMeasuredExactly() {
    float[] first = gaussians(5000);
    float[] second = first.clone();
    first[3210] = 0;
    second[3210] = 0.25f;

    DifferenceEstimate estimate = estimate(summarize(first), summarize(second), first.length);

    assertThat(estimate.norm()).isCloseTo(0.25, withinPercentage(1e-6));
  }

  @Test
  void equalTensorsDoNotDifferThoughTheirSumsWereRoundedDifferently() {
    Summary summary = summarize(gaussians(100));

    assertThat(estimate(summary, old(summary, Math.nextUp(summary.signedSum())), 100).norm())
        .isZero();
  }

  @Test
  void withoutASketchItFallsBackOnTheProbeAndThenOnTheBound() {
    Summary first = summarize(new float[] {5, 1, -5, 2});
    Summary second = summarize(new float[] {5, 2, -5, 2});

    assertThat(estimate(old(first, first.signedSum()), second, 4))
        .extracting(DifferenceEstimate::norm, DifferenceEstimate::samples)
        .containsExactly(1.0, 1);
    assertThat(estimate(old(first, null), second, 4))
        .extracting(DifferenceEstimate::norm, DifferenceEstimate::samples)
        .containsExactly(0.5, 0);
  }

  @Test
  void aNanOnOneSideGivesNoEstimate() {
    assertThat(
            DifferenceEstimate.of(
                summarize(new float[] {0, 1}), summarize(new float[] {Float.NaN, 1}), 2))
        .isEmpty();
  }

  private float[] gaussians(int count) {
    var values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = (float) random.nextGaussian();
    }
    return values;
  }

  private static DifferenceEstimate estimate(Summary first, Summary second, long length) {
    return DifferenceEstimate.of(first, second, length).orElseThrow();
  }

  private static Summary old(Summary all, Double probe) {
    return new Summary(
        all.min(), all.max(), all.sum(), all.norm(), probe, all.nonFinite(), all.checksum());
  }

  private static Summary summarize(float[] values) {
    try {
      return Summarizer.of((StoredTensor) Tensor.of(values), null, _ -> {});
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
