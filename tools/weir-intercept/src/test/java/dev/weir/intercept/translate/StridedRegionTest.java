package dev.weir.intercept.translate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.StridedAccess;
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
  void separateRowsAreOneExactAccessAndPackedOnesAreARange() {
    long[] region = {4, 1_000_000, 3};

    assertThat(AccessList.compact(accesses(StridedRegion.of(new long[3], region, 8, 9_000_000))))
        .containsExactly(
            new StridedAccess("x", 0, 4, List.of(3L, 1_000_000L), List.of(9_000_000L, 8L), false));
    assertThat(accesses(StridedRegion.of(new long[3], region, 0, 0)))
        .containsExactly(Access.of("x", 0, 12_000_000));
  }

  @Test
  void sizesThatNoDriverWouldAcceptGiveNothing() {
    assertThat(accesses(StridedRegion.range(-8, 4))).isEmpty();
    assertThat(accesses(StridedRegion.range(8, Long.MAX_VALUE))).isEmpty();
    assertThat(accesses(new StridedRegion(0, 4, (1L << 32) + 1, 1L << 32, 1, 0))).isEmpty();
  }

  private static List<Access> accesses(StridedRegion strided) {
    var accesses = new ArrayList<StridedAccess>();
    strided.addAccess("x", false, accesses);
    return AccessList.of(accesses);
  }
}
