package dev.weir.sanitizer.written;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.Finding.Range;
import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.StridedAccess;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WrittenBytesTest {
  private static final int SIZE = 400;
  private static final long ROWS = 1_000_000_000;
  private static final long ROW_BYTES = 64;

  @ParameterizedTest
  @ValueSource(longs = {0, 3, 1_000})
  void agreesWithASetOfBytesAndWithNoQuotaOnlyMissesFaults(long quota) {
    for (int seed = 0; seed < 150; seed++) {
      var random = new SplittableRandom(seed);
      var written = new WrittenBytes(SIZE, new WrittenBytes.Quota(quota));
      var expected = new BitSet();
      int maxRun = seed % 2 == 0 ? 3 : 14;
      for (int step = 0; step < 70; step++) {
        StridedAccess write = randomAccess(random, maxRun);
        written.add(write);
        expected.or(bytes(write));

        StridedAccess read = random.nextInt(4) == 0 ? write : randomAccess(random, maxRun);
        boolean partial = random.nextBoolean();
        BitSet unwritten = bytes(read);
        boolean excused = partial && unwritten.intersects(expected);
        unwritten.andNot(expected);
        Range found = written.findUnwritten(read, partial);
        if (found == null) {
          assertThat(quota < SIZE || excused || unwritten.isEmpty()).as("seed %s", seed).isTrue();
        } else {
          long end = found.offset() + found.bytes();
          boolean isTrue = found.bytes() > 0 && unwritten.nextClearBit((int) found.offset()) >= end;
          assertThat(isTrue && !excused).as("%s, seed %s", found, seed).isTrue();
        }
      }
    }
  }

  @Test
  void columnsOfAHugeMatrixAreExact() {
    var written = new WrittenBytes(ROWS * ROW_BYTES, new WrittenBytes.Quota(10));
    written.add(columns(0, 16, ROWS));
    written.add(columns(32, 32, ROWS));

    assertThat(written.findUnwritten(columns(4, 8, ROWS), false)).isNull();
    assertThat(written.findUnwritten(StridedAccess.of(Access.of("x")), false))
        .isEqualTo(new Range(16, 16));
    written.add(columns(16, 16, ROWS));
    assertThat(written.isComplete()).isTrue();
  }

  @Test
  void aMissingLastRowIsFound() {
    var written = new WrittenBytes(ROWS * ROW_BYTES, new WrittenBytes.Quota(10));
    written.add(columns(0, 16, ROWS - 1));

    assertThat(written.findUnwritten(columns(0, 16, ROWS), false))
        .isEqualTo(new Range((ROWS - 1) * ROW_BYTES, 16));
  }

  @Test
  void aSearchThatIsTooLongFindsNothing() {
    var written = new WrittenBytes(ROWS * ROW_BYTES, new WrittenBytes.Quota(10));
    written.add(columns(0, 32, ROWS));
    written.add(columns(32, 32, ROWS - 1));

    assertThat(written.findUnwritten(StridedAccess.of(Access.of("x")), false)).isNull();
    assertThat(written.isComplete()).isTrue();
  }

  @Test
  void aCostlyWriteThatIsRepeatedEndsUpAsItsSpan() {
    var written = new WrittenBytes(ROWS * ROW_BYTES, new WrittenBytes.Quota(100_000));
    for (int i = 0; i < 32; i++) {
      written.add(columns(2L * i, 1, 2));
    }
    StridedAccess tall = columns(2 * ROW_BYTES, 1, 60_000);
    StridedAccess gap = columns(3 * ROW_BYTES + 1, 1, 1);
    written.add(tall);
    assertThat(written.findUnwritten(gap, false)).isNotNull();

    for (int i = 0; i < 10_000; i++) {
      written.add(tall);
    }
    assertThat(written.findUnwritten(gap, false)).isNull();
  }

  private static StridedAccess columns(long offset, long bytes, long rows) {
    return new StridedAccess("x", offset, bytes, List.of(rows), List.of(ROW_BYTES), false);
  }

  private static StridedAccess randomAccess(SplittableRandom random, int maxRun) {
    var counts = new ArrayList<Long>();
    var strides = new ArrayList<Long>();
    for (int left = random.nextInt(4); left > 0; left--) {
      counts.add(random.nextLong(5));
      strides.add(random.nextBoolean() ? 8L << random.nextInt(3) : random.nextLong(40));
    }
    return new StridedAccess(
        "x", random.nextInt(SIZE), random.nextInt(maxRun), counts, strides, false);
  }

  private static BitSet bytes(StridedAccess access) {
    var bytes = new BitSet();
    for (Access run : AccessList.of(List.of(access))) {
      bytes.set((int) run.offset(), (int) (run.offset() + run.bytes()));
    }
    return bytes.get(0, SIZE);
  }
}
