package dev.weir.intercept.translate;

import dev.weir.trace.StridedAccess;
import java.util.ArrayList;
import java.util.List;

/** Rows of bytes in slices, as a rectangular transfer has them. A plain range is one row. */
public record StridedRegion(
    long start, long rowBytes, long rows, long rowPitch, long slices, long slicePitch) {
  /** Contiguous bytes. */
  public static StridedRegion range(long start, long bytes) {
    return new StridedRegion(start, bytes, 1, bytes, 1, bytes);
  }

  /** The first axis is in bytes. A pitch of 0 means that the region is packed. */
  public static StridedRegion of(long[] origin, long[] region, long rowPitch, long slicePitch) {
    long row = rowPitch == 0 ? region[0] : rowPitch;
    long slice = slicePitch == 0 ? region[1] * row : slicePitch;
    return new StridedRegion(
        origin[0] + origin[1] * row + origin[2] * slice,
        region[0],
        region[1],
        row,
        region[2],
        slice);
  }

  /** The same shape, further on. */
  public StridedRegion movedBy(long offset) {
    return new StridedRegion(start + offset, rowBytes, rows, rowPitch, slices, slicePitch);
  }

  /** The number of bytes from its first to its last, with the gaps. */
  public long span() {
    return (slices - 1) * slicePitch + (rows - 1) * rowPitch + rowBytes;
  }

  /** Whether the ranges that span the two overlap. */
  public boolean overlaps(StridedRegion other) {
    return start < other.start + other.span() && other.start < start + span();
  }

  /** Whether a driver could accept its sizes. */
  public boolean isValid() {
    return (start | rowBytes | rowPitch | slicePitch) >= 0
        && rows > 0
        && slices > 0
        && !overflows();
  }

  /** Two regions that make it up. It must have more than one row. */
  public List<StridedRegion> halves() {
    if (slices > 1) {
      long half = slices / 2;
      return List.of(resized(rows, half), resized(rows, slices - half).movedBy(half * slicePitch));
    }
    long half = rows / 2;
    return List.of(resized(half, 1), resized(rows - half, 1).movedBy(half * rowPitch));
  }

  /** Adds its access, in as few dimensions as it needs. Sizes that no driver accepts give none. */
  public void addAccess(String buffer, boolean assumed, List<StridedAccess> accesses) {
    if (!isValid()) {
      return;
    }
    long run = rowBytes;
    var counts = new ArrayList<Long>(0);
    var strides = new ArrayList<Long>(0);
    if (rows == 1 || rowPitch == run) {
      run *= rows;
    } else {
      counts.add(rows);
      strides.add(rowPitch);
    }
    if (counts.isEmpty() && slicePitch == run) {
      run *= slices;
    } else if (slices > 1) {
      counts.addFirst(slices);
      strides.addFirst(slicePitch);
    }
    accesses.add(new StridedAccess(buffer, start, run, counts, strides, assumed));
  }

  private StridedRegion resized(long newRows, long newSlices) {
    return new StridedRegion(start, rowBytes, newRows, rowPitch, newSlices, slicePitch);
  }

  private boolean overflows() {
    try {
      long lastRow =
          Math.addExact(
              Math.multiplyExact(slices - 1, slicePitch), Math.multiplyExact(rows - 1, rowPitch));
      var _ = Math.addExact(Math.addExact(start, lastRow), rowBytes);
      return false;
    } catch (ArithmeticException _) {
      return true;
    }
  }
}
