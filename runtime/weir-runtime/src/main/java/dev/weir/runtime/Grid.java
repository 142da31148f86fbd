package dev.weir.runtime;

import java.util.Arrays;

/**
 * The work-items of one launch, along up to three axes, and optionally how they are grouped.
 *
 * {@snippet :
 * Grid.of(width, height)                            // the driver chooses the groups
 * Grid.of(n).inGroupsOf(256).withLocalBytes(1024)   // 256 items share 1 KiB
 * }
 *
 * <p>Immutable. Axis 0 varies fastest.
 */
public final class Grid {
  private static final int AXES = 3;
  private static final long[] UNGROUPED = new long[AXES];

  private final long[] size;
  private final long[] group;
  private final long localBytes;

  private Grid(long[] size, long[] group, long localBytes) {
    this.size = size;
    this.group = group;
    this.localBytes = localBytes;
  }

  /** A grid with this many work-items along each axis. A launch on an empty grid runs nothing. */
  public static Grid of(long... size) {
    long[] padded = pad(size, 0, "a grid");
    try {
      long _ = Math.multiplyExact(Math.multiplyExact(padded[0], padded[1]), padded[2]);
    } catch (ArithmeticException overflow) {
      throw new IllegalArgumentException(
          "a grid of " + Arrays.toString(size) + " has more than 2^63 items", overflow);
    }
    return new Grid(padded, UNGROUPED, 0);
  }

  /** This grid in groups of the given size, which must divide the grid's size along each axis. */
  public Grid inGroupsOf(long... groupSize) {
    long[] padded = pad(groupSize, 1, "a group");
    for (int axis = 0; axis < AXES; axis++) {
      if (size[axis] % padded[axis] != 0) {
        throw new IllegalArgumentException(
            "groups of %s do not divide the %s items of axis %s; round the grid up, and have the kernel skip the extra items"
                .formatted(padded[axis], size[axis], axis));
      }
    }
    return new Grid(size, padded, localBytes);
  }

  /** This grid with the given amount of local memory for each group. */
  public Grid withLocalBytes(long bytes) {
    if (bytes < 0) {
      throw new IllegalArgumentException("local memory cannot be " + bytes + " bytes");
    }
    return new Grid(size, group, bytes);
  }

  /**
   * How many work-items lie along an axis, from 0 to 2. It is 1 for an axis that was not specified.
   */
  public long size(int axis) {
    return size[axis];
  }

  /** How many items a group has along an axis, or 0 if the driver chooses. */
  public long groupSize(int axis) {
    return group[axis];
  }

  /** How many bytes of local memory each group gets. */
  public long localBytes() {
    return localBytes;
  }

  private static long[] pad(long[] sizes, long least, String what) {
    long[] padded = {1, 1, 1};
    System.arraycopy(sizes, 0, padded, 0, Math.min(sizes.length, AXES));
    if (sizes.length == 0
        || sizes.length > AXES
        || Math.min(padded[0], Math.min(padded[1], padded[2])) < least) {
      throw new IllegalArgumentException(
          "%s needs one to three sizes of at least %s, not %s"
              .formatted(what, least, Arrays.toString(sizes)));
    }
    return padded;
  }

  @Override
  public String toString() {
    return "grid "
        + Arrays.toString(size)
        + (group[0] == 0 ? "" : " in groups of " + Arrays.toString(group));
  }
}
