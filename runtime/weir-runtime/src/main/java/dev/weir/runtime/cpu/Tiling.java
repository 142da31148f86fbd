package dev.weir.runtime.cpu;

import dev.weir.runtime.Grid;

/**
 * Divides a grid into groups: those that the grid specifies, or else about {@code pieces} slabs.
 */
final class Tiling {
  private static final int AXES = 3;

  private final long[] groupSize = new long[AXES];
  private final long[] groups = new long[AXES];

  Tiling(Grid grid, long pieces) {
    long wanted = pieces;
    // The outermost axis is cut first, which keeps each group's items together in memory.
    for (int axis = AXES - 1; axis >= 0; axis--) {
      long size = grid.size(axis);
      groupSize[axis] =
          grid.groupSize(axis) > 0 ? grid.groupSize(axis) : Math.max(1, Math.ceilDiv(size, wanted));
      groups[axis] = Math.ceilDiv(size, groupSize[axis]);
      wanted = Math.ceilDiv(wanted, Math.max(1, groups[axis]));
    }
  }

  long count() {
    return groups[0] * groups[1] * groups[2];
  }

  long groupSize(int axis) {
    return groupSize[axis];
  }

  /** The position along an axis of the group with this number. */
  long index(long group, int axis) {
    long rest = group;
    for (int inner = 0; inner < axis; inner++) {
      rest /= groups[inner];
    }
    return rest % groups[axis];
  }
}
