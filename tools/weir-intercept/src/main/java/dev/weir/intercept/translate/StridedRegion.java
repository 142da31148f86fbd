package dev.weir.intercept.translate;

import dev.weir.trace.Access;
import java.util.List;

/** Rows of bytes in slices, as a rectangular transfer has them. A plain range is one row. */
public record StridedRegion(
    long start, long rowBytes, long rows, long rowPitch, long slices, long slicePitch) {
  /** A region of more separate rows than this is traced as a guess at the range that spans them. */
  static final int MAX_ROWS = 65_536;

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

  /** Adds an access for each run of bytes. Sizes that no driver would accept give none. */
  public void addAccesses(String buffer, boolean assumed, List<Access> accesses) {
    if ((start | rowBytes | rowPitch | slicePitch | span() | (start + span())) < 0
        || rows <= 0
        || slices <= 0) {
      return;
    }
    boolean rowsAdjoin = rows == 1 || rowPitch == rowBytes;
    long runs = rowsAdjoin ? 1 : rows;
    long bytes = rowsAdjoin ? rows * rowBytes : rowBytes;
    if (rowsAdjoin && (slices == 1 || slicePitch == bytes)) {
      accesses.add(new Access(buffer, start, span(), assumed));
    } else if (runs > MAX_ROWS / slices) {
      accesses.add(new Access(buffer, start, span(), true));
    } else {
      for (long slice = 0; slice < slices; slice++) {
        for (long run = 0; run < runs; run++) {
          accesses.add(
              new Access(buffer, start + slice * slicePitch + run * rowPitch, bytes, assumed));
        }
      }
    }
  }
}
