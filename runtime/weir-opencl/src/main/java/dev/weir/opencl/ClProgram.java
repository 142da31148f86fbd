package dev.weir.opencl;

import static dev.weir.opencl.GroupLimits.AXES;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Body;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A built kernel. Its arguments are state of OpenCL's, so one thread launches it at a time. */
final class ClProgram implements Program {
  private final ClContext context;

  private final Kernel kernel;

  private final long handle;
  private final Signature signature;
  private final GroupLimits limits;
  private final boolean takesLocalMemory;

  /** One argument's value, and later the grid's sizes and its groups'. */
  private final MemorySegment scratch = Arena.ofAuto().allocate(JAVA_LONG, 2 * AXES);

  // The values that OpenCL's kernel has now, which need not be set again, and the views among them.
  private final @Nullable Object[] given;
  private final ClMemory.@Nullable View[] views;

  ClProgram(ClContext context, ProgramCache builds, Kernel kernel) {
    given = new Object[kernel.parameters().size()];
    views = new ClMemory.View[given.length];
    this.context = context;

    this.kernel = kernel;
    Body.OpenCl body =
        kernel
            .openclBody()
            .orElseThrow(
                () ->
                    new DeviceException(
                        kernel
                            + " has no body for device "
                            + context.name
                            + "; give it one with opencl(...)"));
    handle = builds.kernel(kernel, body);
    try {
      signature = Signature.of(handle);
      signature.check(kernel);
      limits = new GroupLimits(context, kernel, handle, signature);
    } catch (RuntimeException failure) {
      Cl.RELEASE_KERNEL.release(handle);
      throw failure;
    }
    takesLocalMemory = signature.takesLocalMemory();
  }

  @Override
  public void check(Grid grid) {
    limits.check(grid);
  }

  synchronized void launch(long queue, Grid grid, List<Object> arguments) {
    if (grid.size(0) == 0 || grid.size(1) == 0 || grid.size(2) == 0) {
      return;
    }
    for (int i = 0; i < arguments.size(); i++) {
      if (Staging.isNeeded(arguments.get(i), context)) {
        try (var staging = new Staging(context, queue, kernel, arguments)) {
          enqueue(queue, grid, staging.bringIn());
          staging.bringBack();
        }
        return;
      }
    }
    enqueue(queue, grid, arguments);
  }

  @Override
  public synchronized void close() {

    Cl.RELEASE_KERNEL.release(handle);
  }

  private void enqueue(long queue, Grid grid, List<Object> arguments) {
    int count = arguments.size();
    for (int i = 0; i < count; i++) {
      Object argument = arguments.get(i);
      ClMemory.View view = views[i];
      if (!argument.equals(given[i]) || (view != null && view.released)) {
        given[i] = null;
        set(i, store(i, argument), scratch.address());
        given[i] = argument;
      }
    }
    if (takesLocalMemory) {
      set(count, grid.localBytes(), 0);
    }
    for (int axis = 0; axis < AXES; axis++) {
      scratch.setAtIndex(JAVA_LONG, axis, grid.size(axis));
      scratch.setAtIndex(JAVA_LONG, AXES + axis, limits.groupSize(grid, axis));
    }
    int axes = grid.size(2) > 1 ? 3 : grid.size(1) > 1 ? 2 : 1;
    long groups = limits.groupSize(grid, 0) == 0 ? 0 : scratch.address() + AXES * Long.BYTES;
    int status = LaunchCalls.enqueue(queue, handle, axes, scratch.address(), groups);
    if (status != 0) {
      throw new DeviceException(
          "device %s refuses to run %s on %s: %s"
              .formatted(context.name, kernel, grid, Status.name(status)));
    }
  }

  /** Puts a value in the scratch memory, and returns its size. */
  private int store(int index, Object argument) {
    if (argument instanceof Region region) {
      ClMemory.View view =
          region.bytes() == 0
              ? null
              : ((ClMemory) region.memory()).view(region.offset(), region.bytes());
      views[index] = view;
      scratch.set(JAVA_LONG, 0, view == null ? 0 : view.handle);
      return Long.BYTES;
    }
    switch (argument) {
      case Integer number -> scratch.set(JAVA_INT, 0, number);
      case Float number -> scratch.set(JAVA_FLOAT, 0, number);
      case Long number -> scratch.set(JAVA_LONG, 0, number);
      default -> scratch.set(JAVA_DOUBLE, 0, (Double) argument);
    }
    return argument instanceof Integer || argument instanceof Float ? Integer.BYTES : Long.BYTES;
  }

  private void set(int index, long bytes, long value) {
    int status = LaunchCalls.setArgument(handle, index, bytes, value);
    if (status != 0) {

      throw new DeviceException(
          "%s cannot take a value of %s bytes for `%s`: %s"
              .formatted(kernel, bytes, signature.arguments().get(index), Status.name(status)));
    }
  }
}
