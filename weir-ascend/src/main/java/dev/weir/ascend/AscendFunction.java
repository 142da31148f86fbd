package dev.weir.ascend;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Body;
import dev.weir.vendor.Arguments;
import dev.weir.vendor.Vendor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.ref.Reference;
import java.util.List;
import java.util.stream.LongStream;

/**
 * A kernel's function, in a binary of its own. A block runs one group and loops over its items, as
 * a CPU body does. So after its own arguments it gets the grid: three sizes, three of a group, and
 * the local bytes, each in 64 bits. A function that has no use for them need not declare them.
 */
final class AscendFunction implements Vendor.Code {
  /** Linked apart, so that a release without it gets an error and not a broken class. */
  private static final class Launch {
    static final MethodHandle HANDLE = Acl.LAUNCH.function().link();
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
  private final long binary;
  private final long function;

  /** ACL is not said to copy it. */
  private final MemorySegment image;

  private AscendFunction(Kernel kernel, Body.Binary body) {
    this.kernel = kernel;
    arguments = new Arguments(kernel, GRID_VALUES);
    image = Arena.ofAuto().allocate(body.image().byteSize(), Long.BYTES).copyFrom(body.image());
    binary = Acl.LOAD_BINARY.ask(image.address(), image.byteSize(), 0);
    try (Arena arena = Arena.ofConfined()) {
      function = find(binary, body.entry(), arena);
      long count = describedParameters(function, arena);
      if (count > 0) {
        long offset = arena.allocate(JAVA_LONG).address();
        arguments.requireSizes(
            LongStream.range(0, count)
                .mapToObj(i -> Acl.PARAMETER_INFO.ask(function, i, offset))
                .toList(),
            body.entry());
      }
    } catch (DeviceException refusal) {
      var _ = Acl.UNLOAD_BINARY.attempt(binary);
      throw refusal;
    }
  }

  private static long find(long binary, String entry, Arena arena) {
    try {
      return Acl.GET_FUNCTION.ask(binary, arena.allocateFrom(entry).address());
    } catch (DeviceException refusal) {
      throw new DeviceException(
          "its binary gives no function `" + entry + "`: " + refusal.getMessage(), refusal);
    }
  }

  /** Zero if the binary does not describe them, or this release or product cannot tell. */
  private static long describedParameters(long function, Arena arena) {
    if (!Acl.PARAMETER_COUNT.exists()) {
      return 0;
    }
    MemorySegment count = arena.allocate(JAVA_LONG);
    int status = Acl.PARAMETER_COUNT.status(function, count.address());
    if (Codes.isInvalid(status) || Codes.isUnsupported(status)) {
      var _ = Acl.takeMessage();
      return 0;
    }
    Acl.PARAMETER_COUNT.check(status);
    return count.get(JAVA_LONG, 0);
  }

  static AscendFunction load(Kernel kernel) {
    var _ = AscendDriver.LIBRARY.addressOf(Acl.LAUNCH.function().symbol);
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
      Acl.LAUNCH.check(enqueue(stream, blocks(grid)));
    } catch (DeviceException refusal) {
      throw cannotRun(grid, String.valueOf(refusal.getMessage()));
    }
  }

  @Override
  public void unload() {
    try {
      Acl.UNLOAD_BINARY.call(binary);
    } finally {
      Reference.reachabilityFence(image);
    }
  }

  private int enqueue(long stream, long blocks) {
    try {
      return (int)
          (long)
              Launch.HANDLE.invokeExact(
                  function, blocks, stream, 0L, arguments.addressOf(0), arguments.size(), 0L, 0L);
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
