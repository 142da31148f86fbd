package dev.weir.trace;

import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.RandomAccess;

/**
 * An immutable list of accesses that holds {@link StridedAccess}es compactly.
 *
 * <p>Read as a {@code List}, it gives each run as an {@link Access} of its own. A strided access of
 * more than 65,536 runs gives only its span, as an assumed access. To see every access exactly,
 * whatever its size, use {@link #compact}:
 *
 * {@snippet :
 * for (StridedAccess write : AccessList.compact(launch.writes())) {
 *   System.out.println(write.buffer() + " " + write.counts());
 * }
 * }
 */
public final class AccessList extends AbstractList<Access> implements RandomAccess {
  private static final int MAX_RUNS = 65_536;

  private final List<StridedAccess> accesses;

  /** For each access, the index of its first element. The last entry is the list's size. */
  private final int[] starts;

  private AccessList(List<StridedAccess> accesses) {
    this.accesses = List.copyOf(accesses);
    starts = new int[accesses.size() + 1];
    for (int i = 0; i < accesses.size(); i++) {
      long runs = runCount(this.accesses.get(i));
      // The size is an int, and each later access needs one element too.
      long room = Math.min(MAX_RUNS, Integer.MAX_VALUE - starts[i] - (accesses.size() - 1 - i));
      starts[i + 1] = starts[i] + (runs == 0 || runs > room ? 1 : (int) runs);
    }
  }

  /**
   * A list for an event's reads or writes. It is an {@code AccessList} only if some access has a
   * dimension, and otherwise a plain immutable list.
   */
  public static List<Access> of(List<StridedAccess> accesses) {
    var ranges = new ArrayList<Access>(accesses.size());
    for (StridedAccess access : accesses) {
      if (!access.counts().isEmpty()) {
        return new AccessList(accesses);
      }
      ranges.add(access.span());
    }
    return List.copyOf(ranges);
  }

  /** The accesses of any list, with strided ones whole: the inverse of {@link #of}. */
  public static List<StridedAccess> compact(List<Access> accesses) {
    if (accesses instanceof AccessList list) {
      return list.accesses;
    }
    var whole = new ArrayList<StridedAccess>(accesses.size());
    for (Access range : accesses) {
      whole.add(StridedAccess.of(range));
    }
    return List.copyOf(whole);
  }

  /** An immutable copy in which strided accesses stay whole. */
  static List<Access> copyOf(List<Access> accesses) {
    return accesses instanceof AccessList ? accesses : List.copyOf(accesses);
  }

  @Override
  public int size() {
    return starts[accesses.size()];
  }

  @Override
  public Access get(int index) {
    int found = Arrays.binarySearch(starts, Objects.checkIndex(index, size()));
    int position = found >= 0 ? found : -found - 2;
    StridedAccess access = accesses.get(position);
    long runs = runCount(access);
    if (runs != starts[position + 1] - starts[position]) {
      Access span = access.span();
      return new Access(span.buffer(), span.offset(), span.bytes(), span.assumed() || runs > 0);
    }
    long offset = access.offset();
    long rest = (long) index - starts[position];
    for (int k = access.counts().size() - 1; k >= 0; k--) {
      offset += rest % access.counts().get(k) * access.strides().get(k);
      rest /= access.counts().get(k);
    }
    return new Access(access.buffer(), offset, access.run(), access.assumed());
  }

  /** How many runs have bytes, or some number above {@link #MAX_RUNS}. */
  private static long runCount(StridedAccess access) {
    long runs = access.run() == 0 ? 0 : 1;
    for (long count : access.counts()) {
      runs = Math.min(runs * Math.min(count, MAX_RUNS + 1), MAX_RUNS + 1);
    }
    return runs;
  }
}
