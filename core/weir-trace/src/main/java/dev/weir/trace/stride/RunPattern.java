package dev.weir.trace.stride;

import dev.weir.trace.StridedAccess;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Bytes from position 0: {@code count} blocks of the pattern {@code inner}, {@code stride} apart,
 * or one run if there is no inner pattern. Strides fall from the outermost pattern inwards. Blocks
 * may interleave.
 *
 * @param extent the number of bytes from the first to the last
 */
record RunPattern(long extent, long count, long stride, @Nullable RunPattern inner) {
  private record Dimension(long count, long stride) {}

  static RunPattern run(long bytes) {
    return new RunPattern(bytes, 1, 0, null);
  }

  /** The bytes of an access that is not empty, in as few dimensions as merging leaves. */
  static RunPattern of(StridedAccess access) {
    var given = new ArrayList<Dimension>();
    for (int k = 0; k < access.counts().size(); k++) {
      given.add(new Dimension(access.counts().get(k), access.strides().get(k)));
    }
    given.sort(Comparator.comparingLong(Dimension::stride));
    long run = access.run();
    var kept = new ArrayList<Dimension>();
    for (Dimension each : given) {
      if (each.stride <= run) {
        run += (each.count - 1) * each.stride;
      } else if (each.count > 1 && !mergeInto(kept, each)) {
        kept.add(each);
      }
    }
    RunPattern pattern = run(run);
    for (Dimension each : kept) {
      long extent = (each.count - 1) * each.stride + pattern.extent;
      pattern = new RunPattern(extent, each.count, each.stride, pattern);
    }
    return pattern;
  }

  /** A dimension that continues a finer one with no gap only makes that one longer. */
  private static boolean mergeInto(List<Dimension> finer, Dimension coarse) {
    for (int k = 0; k < finer.size(); k++) {
      Dimension fine = finer.get(k);
      long ratio = coarse.stride / fine.stride;
      if (coarse.stride % fine.stride == 0 && ratio <= fine.count) {
        finer.set(k, new Dimension(fine.count + (coarse.count - 1) * ratio, fine.stride));
        return true;
      }
    }
    return false;
  }

  /**
   * Whether it is seen to have every byte of {@code other}, placed at {@code offset}. It misses a
   * run of the other that several of its own runs cover together.
   */
  boolean covers(RunPattern other, long offset) {
    if (offset < 0 || other.extent > extent - offset) {
      return false;
    }
    if (inner == null) {
      return true;
    }
    long block = Math.min(offset / stride, count - 1);
    long inBlock = offset - block * stride;
    if (other.extent <= inner.extent - inBlock) {
      return inner.covers(other, inBlock);
    }
    return other.inner != null
        && other.stride % stride == 0
        && (other.count - 1) * (other.stride / stride) < count - block
        && inner.covers(other.inner, inBlock);
  }

  /** The extent of what is left if positions that differ by a multiple of the pitch are equal. */
  long width(long pitch) {
    return inner == null ? extent : (count - 1) * (stride % pitch) + inner.width(pitch);
  }

  /** Its strides, starting with the one of which it fills the smallest share. */
  List<Long> sparsestStridesFirst() {
    var strides = new ArrayList<Long>();
    for (RunPattern level = this; level.inner != null; level = level.inner) {
      strides.add(level.stride);
    }
    strides.sort(Comparator.comparingDouble(stride -> (double) width(stride) / stride));
    return strides;
  }
}
