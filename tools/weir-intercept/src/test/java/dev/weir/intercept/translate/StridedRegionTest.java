package dev.weir.intercept.translate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.trace.Access;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class StridedRegionTest {
  @Test
  void itsAccessesAreExactlyItsBytes() {
    var random = new Random(1);
    for (int round = 0; round < 2_000; round++) {
      long[] origin = random.longs(3, 0, 3).toArray();
      long[] region = random.longs(3, 1, 4).toArray();
      long row = region[0] + random.nextInt(2);
      long slice = row * (region[1] + random.nextInt(2));
      var expected = new BitSet();
      for (long z = origin[2]; z < origin[2] + region[2]; z++) {
        for (long y = origin[1]; y < origin[1] + region[1]; y++) {
          int start = (int) (z * slice + y * row + origin[0]);
          expected.set(start, start + (int) region[0]);
        }
      }
      StridedRegion strided =
          StridedRegion.of(
              origin, region, row == region[0] ? 0 : row, slice == row * region[1] ? 0 : slice);
      var actual = new BitSet();
      accesses(strided)
          .forEach(
              access ->
                  actual.set((int) access.offset(), (int) (access.offset() + access.bytes())));

      assertThat(actual).as("%s", strided).isEqualTo(expected);
    }
  }

  @Test
  void tooManySeparateRowsAreOneGuessButPackedOnesStayExact() {
    long[] region = {4, StridedRegion.MAX_ROWS + 1, 1};

    assertThat(accesses(StridedRegion.of(new long[3], region, 8, 0)))
        .containsExactly(new Access("x", 0, 8L * StridedRegion.MAX_ROWS + 4, true));
    assertThat(accesses(StridedRegion.of(new long[3], region, 0, 0)))
        .containsExactly(Access.of("x", 0, 4L * StridedRegion.MAX_ROWS + 4));
  }

  @Test
  void sizesThatNoDriverWouldAcceptGiveNothing() {
    assertThat(accesses(StridedRegion.range(-8, 4))).isEmpty();
    assertThat(accesses(StridedRegion.range(8, Long.MAX_VALUE))).isEmpty();
  }

  private static List<Access> accesses(StridedRegion strided) {
    var accesses = new ArrayList<Access>();
    strided.addAccesses("x", false, accesses);
    return accesses;
  }
}
