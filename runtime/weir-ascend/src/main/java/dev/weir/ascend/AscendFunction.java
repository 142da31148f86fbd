package dev.weir.ascend;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Body;
import dev.weir.vendor.ArgumentBlock;
import dev.weir.vendor.api.NativeKernel;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.List;

/**
 * A kernel's function on Ascend, in a binary of its own.
 *
 * <p>A block runs one group and loops over its items, as a CPU body does. So the kernel's own
 * arguments are followed by seven 64-bit values: the grid's three sizes, a group's three, and the
 * local bytes. A function that does not use them need not declare them.
 */
final class AscendFunction implements NativeKernel {
  /**
   * In a holder class, so that a release without these functions gets a clear error and not a
   * failed class initialization.
   */
  private static final class LaunchHandles {
    static final MethodHandle START = Acl.START_ARGUMENTS.function().link();
    static final MethodHandle APPEND = Acl.APPEND_ARGUMENT.function().link();
    static final MethodHandle FINALIZE = Acl.FINALIZE_ARGUMENTS.function().link();
    static final MethodHandle LAUNCH = Acl.LAUNCH.function().link();
  }

  private static final int AXES = 3;
  private static final int GRID_VALUES = 2 * AXES + 1;
  private static final int MAX_BLOCKS = 65_535;

  /** The default number of groups, which is about the number of cores on a chip. */
  private static final int DEFAULT_BLOCKS = 64;

  /** The largest Unified Buffer of any core. */
  private static final int MAX_LOCAL_BYTES = 256 << 10;

  private final Kernel kernel;
  private final ArgumentBlock arguments;
  private final AscendBinary binary;

  /**
   * The size of the arguments that the function takes. CANN's overflow address must come right
   * after them.
   */
  private final long argumentBytes;

  /** Receives the two handles that CANN returns while it builds a launch's arguments. */
  private final MemorySegment handles = Arena.ofAuto().allocate(JAVA_LONG, 2);

  private AscendFunction(Kernel kernel, Body.Binary body) {
    this.kernel = kernel;
    arguments = new ArgumentBlock(kernel, GRID_VALUES);
    binary = new AscendBinary(body, kernel.ascendCore().orElse(null));
    try {
      List<Long> sizes = binary.parameterSizes();
      if (!sizes.isEmpty()) {
        arguments.requireSizes(sizes, body.entry());
      }
      argumentBytes =
          arguments.bytesOfFirst(
              sizes.isEmpty() ? kernel.parameters().size() + GRID_VALUES : sizes.size());
    } catch (DeviceException failure) {
      new FailureCollector().attempt(binary::unload);
      throw failure;
    }
  }

  static AscendFunction load(Kernel kernel) {
    CannRelease.requireKernels();
    return new AscendFunction(
        kernel,
        kernel
            .ascendBody()
            .orElseThrow(
                () ->
                    new DeviceException(
                        "it has no body for Ascend; give it one with ascend(...)")));
  }

  @Override
  public void check(Grid grid) {
    if (blocks(grid) > MAX_BLOCKS) {
      throw cannotRun(
          grid, "it has " + blocks(grid) + " groups, and a launch at most " + MAX_BLOCKS);
    }
    if (grid.localBytes() > MAX_LOCAL_BYTES) {
      throw cannotRun(
          grid,
          "a core has at most "
              + MAX_LOCAL_BYTES
              + " bytes of local memory, not "
              + grid.localBytes());
    }
  }

  @Override
  public void launch(long stream, Grid grid, List<Object> values) {
    try {
      arguments.set(values);
      for (int axis = 0; axis < AXES; axis++) {
        arguments.set(values.size() + axis, grid.size(axis));
        arguments.set(values.size() + AXES + axis, groupSize(grid, axis));
      }
      arguments.set(values.size() + 2 * AXES, grid.localBytes());
      enqueue(stream, blocks(grid));
    } catch (DeviceException failure) {
      throw cannotRun(grid, String.valueOf(failure.getMessage()));
    }
  }

  @Override
  public void unload() {
    binary.unload();
  }

  /**
   * Builds the arguments through CANN's handle, since only then does CANN add the kernel's hidden
   * parameters. It aligns each appended value to 8 bytes, so all are appended as one to keep their
   * layout.
   */
  private void enqueue(long stream, long blocks) {
    try {
      Acl.START_ARGUMENTS.check(
          (int) (long) LaunchHandles.START.invokeExact(binary.function, handles.address()));
      long handle = handles.get(JAVA_LONG, 0);
      Acl.APPEND_ARGUMENT.check(
          (int)
              (long)
                  LaunchHandles.APPEND.invokeExact(
                      handle,
                      arguments.addressOf(0),
                      argumentBytes,
                      handles.address() + Long.BYTES));
      Acl.FINALIZE_ARGUMENTS.check((int) (long) LaunchHandles.FINALIZE.invokeExact(handle));
      Acl.LAUNCH.check(
          (int)
              (long)
                  LaunchHandles.LAUNCH.invokeExact(
                      binary.function, blocks, stream, 0L, handle, 0L));
    } catch (DeviceException failure) {
      throw failure;
    } catch (Throwable impossible) {
      throw new AssertionError(impossible);
    }
  }

  private DeviceException cannotRun(Grid grid, String reason) {
    return new DeviceException(kernel + " cannot run " + grid + ": " + reason);
  }

  private static long blocks(Grid grid) {
    long blocks = 1;
    for (int axis = 0; axis < AXES; axis++) {
      blocks *= Math.ceilDiv(grid.size(axis), groupSize(grid, axis));
    }
    return blocks;
  }

  /**
   * If the grid states no group size, the longest axis is split, and its last group may be short.
   */
  private static long groupSize(Grid grid, int axis) {
    if (grid.groupSize(axis) != 0) {
      return grid.groupSize(axis);
    }
    int longest = grid.size(1) > grid.size(0) ? 1 : 0;
    longest = grid.size(2) > grid.size(longest) ? 2 : longest;
    return Math.ceilDiv(grid.size(axis), axis == longest ? DEFAULT_BLOCKS : 1);
  }
}
