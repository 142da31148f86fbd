package dev.weir.cuda;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import java.util.Arrays;

/**
 * Divides a grid into thread blocks for one function on one GPU. As on the other drivers, exactly
 * the grid's items run. So the block size must divide the grid, and a kernel needs no bounds check.
 *
 * @param maxThreads in a block of this function
 * @param maxBlockSize along each axis
 * @param maxBlocks along each axis
 * @param maxLocalBytes of shared memory, beyond what the function declares
 */
@SuppressWarnings("ArrayRecordComponent") // Never changed or compared.
record LaunchGeometry(int maxThreads, int[] maxBlockSize, int[] maxBlocks, long maxLocalBytes) {
  static final int AXES = 3;

  private static final int PREFERRED_THREADS = 256;
  private static final int WARP = 32;

  /** Returns the block's size along each axis, or throws with the reason that none fits. */
  int[] blockFor(Grid grid) {
    if (grid.localBytes() > maxLocalBytes) {
      throw new DeviceException(
          "a block can have %s bytes of local memory, not %s"
              .formatted(maxLocalBytes, grid.localBytes()));
    }
    int[] block = grid.groupSize(0) == 0 ? chooseBlock(grid) : validateGroup(grid);
    for (int axis = 0; axis < AXES; axis++) {
      if (grid.size(axis) / block[axis] > maxBlocks[axis]) {
        throw new DeviceException(
            "axis %s can have %s blocks, and needs %s; give it a size that a larger group divides"
                .formatted(axis, maxBlocks[axis], grid.size(axis) / block[axis]));
      }
    }
    return block;
  }

  private int[] validateGroup(Grid grid) {
    int[] block = new int[AXES];
    long threads = 1;
    for (int axis = 0; axis < AXES; axis++) {
      long size = grid.groupSize(axis);
      if (size > maxBlockSize[axis] || size * threads > maxThreads) {
        throw new DeviceException(
            "a group has at most %s items, and along its axes %s"
                .formatted(maxThreads, Arrays.toString(maxBlockSize)));
      }
      threads *= size;
      block[axis] = (int) size;
    }
    return block;
  }

  /**
   * Gives each axis the smallest size that keeps its number of blocks within the limit, and then
   * grows the block towards the preferred size.
   */
  private int[] chooseBlock(Grid grid) {
    int[] block = {1, 1, 1};
    for (int axis = AXES - 1; axis >= 0; axis--) {
      int limit = Math.min(maxBlockSize[axis], maxThreads / (block[0] * block[1] * block[2]));
      for (long size = Math.ceilDiv(grid.size(axis), maxBlocks[axis]); size <= limit; size++) {
        if (grid.size(axis) % size == 0) {
          block[axis] = (int) size;
          break;
        }
      }
    }
    for (int axis = 0; axis < AXES; axis++) {
      int others = block[0] * block[1] * block[2] / block[axis];
      int limit = Math.min(maxBlockSize[axis], Math.min(PREFERRED_THREADS, maxThreads) / others);
      int warps = axis == 0 ? largestDivisor(grid.size(0), limit, WARP) : 0;
      int size = warps > 0 ? warps : largestDivisor(grid.size(axis), limit, 1);
      block[axis] = Math.max(block[axis], size);
    }
    return block;
  }

  /**
   * The largest multiple of {@code step} that divides {@code number} and is at most {@code bound},
   * or 0.
   */
  private static int largestDivisor(long number, int bound, int step) {
    int divisor = (int) Math.min(number, bound) / step * step;
    while (divisor > 0 && number % divisor != 0) {
      divisor -= step;
    }
    return divisor;
  }
}
