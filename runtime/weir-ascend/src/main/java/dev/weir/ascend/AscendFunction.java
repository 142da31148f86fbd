package dev.weir.ascend;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Body;
import dev.weir.vendor.Arguments;
import dev.weir.vendor.VendorApi;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.List;

/**
 * A kernel's function, in a binary of its own. A block runs one group and loops over its items, as
 * a CPU body does. So after its own arguments it gets the grid: three sizes, three of a group, and
 * the local bytes, each in 64 bits. A function that has no use for them need not declare them.
 */
final class AscendFunction implements VendorApi.Code {
  /** Linked apart, so that a release without them gets an error and not a broken class. */
  private static final class Calls {
    static final MethodHandle START = Acl.START_ARGUMENTS.function().link();
    static final MethodHandle APPEND = Acl.APPEND_ARGUMENT.function().link();
    static final MethodHandle FINALIZE = Acl.FINALIZE_ARGUMENTS.function().link();
    static final MethodHandle LAUNCH = Acl.LAUNCH.function().link();
  }

  private static final int AXES = 3;
  private static final int GRID_VALUES = 2 * AXES + 1;
  private static final int MOST_BLOCKS = 65_535;

  /** Into how many groups the driver cuts a grid, which is about as many as a chip has cores. */
  private static final int CHOSEN_BLOCKS = 64;

  /** The largest Unified Buffer of any core. */
  private static final int MOST_LOCAL_BYTES = 256 << 10;

  private final Kernel kernel;
  private final Arguments arguments;
  private final AscendBinary binary;

  /** How many bytes of arguments the function takes, which CANN's overflow address must follow. */
  private final long argumentBytes;

  /** Where CANN puts the handles of a launch's arguments. */
  private final MemorySegment handles = Arena.ofAuto().allocate(JAVA_LONG, 2);

  private AscendFunction(Kernel kernel, Body.Binary body) {
    this.kernel = kernel;
    arguments = new Arguments(kernel, GRID_VALUES);
    binary = new AscendBinary(body, kernel.ascendCore().orElse(null));
    try {
      List<Long> sizes = binary.parameterSizes();
      if (!sizes.isEmpty()) {
        arguments.requireSizes(sizes, body.entry());
      }
      argumentBytes =
          arguments.bytesOfFirst(
              sizes.isEmpty() ? kernel.parameters().size() + GRID_VALUES : sizes.size());
    } catch (DeviceException refusal) {
      new FailureCollector().attempt(binary::unload);
      throw refusal;
    }
  }

  static AscendFunction load(Kernel kernel) {
    Release.requireKernels();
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
    if (blocks(grid) > MOST_BLOCKS) {
      throw cannotRun(
          grid, "it has " + blocks(grid) + " groups, and a launch at most " + MOST_BLOCKS);
    }
    if (grid.localBytes() > MOST_LOCAL_BYTES) {
      throw cannotRun(
          grid,
          "a core has at most "
              + MOST_LOCAL_BYTES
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
    } catch (DeviceException refusal) {
      throw cannotRun(grid, String.valueOf(refusal.getMessage()));
    }
  }

  @Override
  public void unload() {
    binary.unload();
  }

  /**
   * CANN adds a kernel's hidden parameters only to arguments that are built through its handle. It
   * aligns each that is appended to 8 bytes, so all go in as one, which keeps their layout.
   */
  private void enqueue(long stream, long blocks) {
    try {
      Acl.START_ARGUMENTS.check(
          (int) (long) Calls.START.invokeExact(binary.function, handles.address()));
      long handle = handles.get(JAVA_LONG, 0);
      Acl.APPEND_ARGUMENT.check(
          (int)
              (long)
                  Calls.APPEND.invokeExact(
                      handle,
                      arguments.addressOf(0),
                      argumentBytes,
                      handles.address() + Long.BYTES));
      Acl.FINALIZE_ARGUMENTS.check((int) (long) Calls.FINALIZE.invokeExact(handle));
      Acl.LAUNCH.check(
          (int) (long) Calls.LAUNCH.invokeExact(binary.function, blocks, stream, 0L, handle, 0L));
    } catch (DeviceException refusal) {
      throw refusal;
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

  /** Left to itself it cuts the longest axis, where the last group may then be short. */
  private static long groupSize(Grid grid, int axis) {
    if (grid.groupSize(axis) != 0) {
      return grid.groupSize(axis);
    }
    int longest = grid.size(1) > grid.size(0) ? 1 : 0;
    longest = grid.size(2) > grid.size(longest) ? 2 : longest;
    return Math.ceilDiv(grid.size(axis), axis == longest ? CHOSEN_BLOCKS : 1);
  }
}
