package dev.weir.cuda;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import java.util.Arrays;

/**
 * Cuts a grid into blocks for one function on one GPU. Exactly the grid's items run, as on the
 * other drivers, so a block divides the grid and a kernel needs no test of its index.
 *
 * @param mostThreads in a block of this function
 * @param widestBlock along each axis
 * @param mostBlocks along each axis
 * @param mostLocalBytes of shared memory, beyond what the function declares
 */
@SuppressWarnings("ArrayRecordComponent") // Never changed or compared.
record LaunchGeometry(int mostThreads, int[] widestBlock, int[] mostBlocks, long mostLocalBytes) {
  static final int AXES = 3;

  private static final int PREFERRED_THREADS = 256;
  private static final int WARP = 32;

  /** The block's size along each axis, or else the reason that none will do. */
  int[] of(Grid grid) {
    if (grid.localBytes() > mostLocalBytes) {
      throw new DeviceException(
          "a block can have %s bytes of local memory, not %s"
              .formatted(mostLocalBytes, grid.localBytes()));
    }
    int[] block = grid.groupSize(0) == 0 ? choose(grid) : stated(grid);
    for (int axis = 0; axis < AXES; axis++) {
      if (grid.size(axis) / block[axis] > mostBlocks[axis]) {
        throw new DeviceException(
            "axis %s can have %s blocks, and needs %s; give it a size that a larger group divides"
                .formatted(axis, mostBlocks[axis], grid.size(axis) / block[axis]));
      }
    }
    return block;
  }

  private int[] stated(Grid grid) {
    int[] block = new int[AXES];
    long threads = 1;
    for (int axis = 0; axis < AXES; axis++) {
      long size = grid.groupSize(axis);
      if (size > widestBlock[axis] || size * threads > mostThreads) {
        throw new DeviceException(
            "a group has at most %s items, and along its axes %s"
                .formatted(mostThreads, Arrays.toString(widestBlock)));
      }
      threads *= size;
      block[axis] = (int) size;
    }
    return block;
  }

  /** First each axis gets what it must have to fit its count of blocks, and then what is left. */
  private int[] choose(Grid grid) {
    int[] block = {1, 1, 1};
    for (int axis = AXES - 1; axis >= 0; axis--) {
      int room = Math.min(widestBlock[axis], mostThreads / (block[0] * block[1] * block[2]));
      for (long size = Math.ceilDiv(grid.size(axis), mostBlocks[axis]); size <= room; size++) {
        if (grid.size(axis) % size == 0) {
          block[axis] = (int) size;
          break;
        }
      }
    }
    for (int axis = 0; axis < AXES; axis++) {
      int others = block[0] * block[1] * block[2] / block[axis];
      int room = Math.min(widestBlock[axis], Math.min(PREFERRED_THREADS, mostThreads) / others);
      int warps = axis == 0 ? largestDivisor(grid.size(0), room, WARP) : 0;
      int size = warps > 0 ? warps : largestDivisor(grid.size(axis), room, 1);
      block[axis] = Math.max(block[axis], size);
    }
    return block;
  }

  /** The largest multiple of a step that divides a number and is within a bound, or 0. */
  private static int largestDivisor(long number, int bound, int step) {
    int divisor = (int) Math.min(number, bound) / step * step;
    while (divisor > 0 && number % divisor != 0) {
      divisor -= step;
    }
    return divisor;
  }
}
