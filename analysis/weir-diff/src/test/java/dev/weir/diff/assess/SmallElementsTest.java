package dev.weir.diff.assess;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.weir.diff.numerics.PairSample;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SmallElementsTest {
  private static final double[] SPECIAL = {
    0, -0.0, Double.MIN_VALUE, Double.MAX_VALUE, Double.NEGATIVE_INFINITY, Double.NaN
  };

  @Test
  void selectionGivesWhatSortingDoes() {
    for (int seed = 0; seed < 20; seed++) {
      double[] values =
          DoubleStream.of(values(new Random(seed), 1 + 5 * seed)).map(Math::abs).toArray();
      double[] selected = new double[values.length];
      Arrays.setAll(selected, i -> OrderStatistics.select(values, i));
      assertArrayEquals(DoubleStream.of(values).sorted().toArray(), selected, "seed " + seed);
    }
  }

  @Test
  void theyAreTheSmallestTenthWithItsTies() {
    for (int seed = 0; seed < 20; seed++) {
      var random = new Random(seed);
      double[] expected = values(random, 500);
      double[] actual = values(random, 500);
      double[] sizes =
          DoubleStream.of(expected)
              .map(Math::abs)
              .filter(size -> size > 0 && Double.isFinite(size))
              .sorted()
              .toArray();
      double[] steps =
          IntStream.range(0, expected.length)
              .filter(i -> expected[i] != 0 && Math.abs(expected[i]) <= sizes[sizes.length / 10])
              .mapToDouble(i -> Math.abs(actual[i] - expected[i]))
              .sorted()
              .toArray();

      var small = new SmallElements(new PairSample(expected, actual, true));
      assertEquals(steps.length, small.count(), "seed " + seed);
      assertEquals(sizes[steps.length / 2], small.medianSize(), "seed " + seed);
      assertEquals(steps[steps.length * 7 / 8], small.stepQuantile(7, 8), "seed " + seed);
    }
  }

  @Test
  void fewerThanTenValuesBesideZerosHaveNoTenth() {
    double[] values = {0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, Double.NaN};
    assertEquals(0, new SmallElements(new PairSample(values, values, true)).count());
  }

  /** With ties, with neighbours that differ in the last bit, and with special values. */
  private static double[] values(Random random, int length) {
    double[] values = new double[length];
    Arrays.setAll(
        values,
        _ ->
            switch (random.nextInt(4)) {
              case 0 -> SPECIAL[random.nextInt(SPECIAL.length)];
              case 1 -> 0x1p-4 + random.nextInt(4) * Math.ulp(0x1p-4);
              default -> random.nextGaussian();
            });
    return values;
  }
}
