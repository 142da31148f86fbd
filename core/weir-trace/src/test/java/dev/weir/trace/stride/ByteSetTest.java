package dev.weir.trace.stride;

import static dev.weir.trace.stride.OverlapSearch.Result.DISJOINT;
import static dev.weir.trace.stride.OverlapSearch.Result.OVERLAP;
import static dev.weir.trace.stride.OverlapSearch.Result.UNKNOWN;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.StridedAccess;
import java.util.BitSet;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class ByteSetTest {
  private static final int ROUNDS = 20_000;
  private static final long[] BASES = {0, Long.MIN_VALUE, -40, Long.MAX_VALUE - 10_000};

  /** A set, and its bytes counted from a base. */
  private record Sample(ByteSet set, BitSet bytes) {}

  private final OverlapSearch search = new OverlapSearch();
  private final Random random = new Random(20);

  @Test
  void overlapCoverAndColumnsAgreeWithAListOfBytes() {
    int overlaps = 0;
    int covers = 0;
    for (int round = 0; round < ROUNDS; round++) {
      long base = BASES[round % BASES.length];
      int maxStride = round % 3 == 0 ? 9 : 90;
      Sample one = sample(base, maxStride);
      Sample other = sample(base, maxStride);
      var shared = (BitSet) one.bytes.clone();
      shared.and(other.bytes);

      assertThat(search.search(one.set, other.set, Long.MAX_VALUE))
          .as("round %s", round)
          .isEqualTo(shared.isEmpty() ? DISJOINT : OVERLAP);
      if (!shared.isEmpty()) {
        overlaps++;
        int first = shared.nextSetBit(0);
        assertThat(search.sharedFirst() - base).as("round %s", round).isEqualTo(first);
        assertThat(search.sharedLast() - base)
            .isBetween((long) first, shared.nextClearBit(first) - 1L);
      }
      if (one.set.covers(other.set)) {
        covers++;
        assertThat(shared).as("round %s", round).isEqualTo(other.bytes);
      }
      long pitch = 1L + random.nextInt(maxStride);
      long column = one.set.column(pitch);
      long width = one.set.width(pitch);
      assertThat(
              one.bytes.stream()
                  .allMatch(
                      at -> Math.floorMod(Math.floorMod(base + at, pitch) - column, pitch) < width))
          .as("round %s", round)
          .isTrue();
    }

    assertThat(overlaps).isBetween(ROUNDS / 10, ROUNDS * 9 / 10);
    assertThat(covers).isGreaterThan(ROUNDS / 100);
  }

  @Test
  void columnsOfABillionRowsTakeAFewSteps() {
    ByteSet left = set(0, 8, List.of(1_000_000_000L), List.of(4096L));

    assertThat(search.search(left, left.shift(8), 10)).isEqualTo(DISJOINT);
    assertThat(search.search(left, left.shift(4096L * 999_999_999 + 4), 10)).isEqualTo(OVERLAP);
    assertThat(search.sharedLast() - search.sharedFirst()).isEqualTo(3);
  }

  @Test
  void unrelatedPitchesTakeAFewSteps() {
    long pitch = 1_000_000_007;
    long otherPitch = 998_244_353;
    long meeting = 900_000_000 * pitch;
    ByteSet one = set(0, 1, List.of(900_000_001L), List.of(pitch));
    ByteSet other = set(meeting % otherPitch, 1, List.of(1_000_000_000L), List.of(otherPitch));

    assertThat(search.search(one, other, 100)).isEqualTo(OVERLAP);
    assertThat(search.sharedFirst()).isEqualTo(meeting);
    assertThat(search.search(one.clip(0, meeting - 1), other, 100)).isEqualTo(DISJOINT);
  }

  @Test
  void viewsOfOneArrayInSeveralDimensionsTakeAFewSteps() {
    List<Long> strides = List.of(1L << 48, 1L << 32, 1L << 16);
    ByteSet one = set(0, 4, List.of(10_000L, 10_000L, 10_000L), strides);
    ByteSet everyOther = set(4, 4, List.of(5_000L, 5_000L), List.of(1L << 49, 1L << 17));

    assertThat(search.search(one, one.shift(4), 100)).isEqualTo(DISJOINT);
    assertThat(search.search(one, everyOther, 100)).isEqualTo(DISJOINT);
    assertThat(one.covers(everyOther.shift(-4))).isTrue();
  }

  @Test
  void aSearchThatRunsOutOfStepsHasNoAnswer() {
    ByteSet even = set(0, 1, List.of(900L, 900L, 900L), List.of(20_014L, 20_018L, 20_074L));

    assertThat(search.search(even, even.shift(1), 1_000)).isEqualTo(UNKNOWN);
  }

  private Sample sample(long base, int maxStride) {
    int dimensions = random.nextInt(4);
    var access =
        new StridedAccess(
            "x",
            random.nextInt(maxStride),
            random.nextInt(1, 4),
            random.longs(dimensions, 1, dimensions == 1 ? 40 : 7).boxed().toList(),
            random.longs(dimensions, 0, maxStride).boxed().toList(),
            false);
    var bytes = new BitSet();
    for (Access run : AccessList.of(List.of(access))) {
      bytes.set((int) run.offset(), (int) (run.offset() + run.bytes()));
    }
    ByteSet set = ByteSet.withGaps(access);
    set = set != null ? set : ByteSet.range(access.offset(), bytes.length() - 1);
    if (random.nextInt(3) == 0) {
      int from = random.nextInt((int) set.first(), (int) set.last() + 1);
      int to = random.nextInt(from, (int) set.last() + 1);
      bytes.clear(to + 1, (int) set.last() + 1);
      bytes.clear(0, from);
      set = set.clip(from, to);
    }
    return new Sample(set.shift(base), bytes);
  }

  private static ByteSet set(long offset, long run, List<Long> counts, List<Long> strides) {
    return ByteSet.withGaps(new StridedAccess("x", offset, run, counts, strides, false));
  }
}
