package dev.weir.opencl;

import static dev.weir.opencl.GroupLimits.AXES;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Body;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.spi.Region;
import dev.weir.tensor.DataType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A built OpenCL kernel. Its arguments are state of the {@code cl_kernel}, so its launches are
 * serialized.
 */
final class ClProgram implements Program {
  private final String deviceName;
  private final ArgumentStaging staging;
  private final Kernel kernel;
  private final long handle;
  private final ClSignature signature;
  private final GroupLimits limits;
  private final boolean takesLocalMemory;

  /** Holds each argument's value while it is set, and then the global and local work sizes. */
  private final MemorySegment scratch = Arena.ofAuto().allocate(JAVA_LONG, 2 * AXES);

  // The arguments that the cl_kernel already has, which need not be set again, and the sub-buffer
  // behind each one that is a buffer.
  private final @Nullable Object[] boundArguments;
  private final ClMemory.@Nullable SubBuffer[] boundSubBuffers;

  ClProgram(NativeContext context, ProgramCache programs, ArgumentStaging staging, Kernel kernel) {
    deviceName = context.deviceName;
    this.staging = staging;
    this.kernel = kernel;
    boundArguments = new Object[kernel.parameters().size()];
    boundSubBuffers = new ClMemory.SubBuffer[boundArguments.length];
    Body.OpenCl body =
        kernel
            .openclBody()
            .orElseThrow(
                () ->
                    new DeviceException(
                        kernel
                            + " has no body for device "
                            + deviceName
                            + "; give it one with opencl(...)"));
    handle = programs.createKernel(kernel, body);
    try {
      signature = ClSignature.of(handle);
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
      if (staging.isNeeded(arguments.get(i))) {
        try (var staged = staging.begin(queue, kernel, arguments)) {
          enqueue(queue, grid, staged.copyIn());
          staged.copyOut();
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
      ClMemory.SubBuffer subBuffer = boundSubBuffers[i];
      if (!argument.equals(boundArguments[i]) || (subBuffer != null && subBuffer.released)) {
        boundArguments[i] = null;
        setArgument(i, storeInScratch(i, argument), scratch.address());
        boundArguments[i] = argument;
      }
    }
    if (takesLocalMemory) {
      setArgument(count, grid.localBytes(), 0);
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
              .formatted(deviceName, kernel, grid, ClErrors.name(status)));
    }
  }

  /** Writes an argument's value to the scratch memory, and returns its size. */
  private int storeInScratch(int index, Object argument) {
    if (argument instanceof Region region) {
      ClMemory.SubBuffer subBuffer =
          region.bytes() == 0
              ? null
              : ((ClMemory) region.memory()).cachedSubBuffer(region.offset(), region.bytes());
      boundSubBuffers[index] = subBuffer;
      scratch.set(JAVA_LONG, 0, subBuffer == null ? 0 : subBuffer.handle);
      return Long.BYTES;
    }
    if (argument instanceof Short bits) {
      return storeHalf(index, bits);
    }
    switch (argument) {
      case Integer number -> scratch.set(JAVA_INT, 0, number);
      case Float number -> scratch.set(JAVA_FLOAT, 0, number);
      case Long number -> scratch.set(JAVA_LONG, 0, number);
      default -> scratch.set(JAVA_DOUBLE, 0, (Double) argument);
    }
    return argument instanceof Integer || argument instanceof Float ? Integer.BYTES : Long.BYTES;
  }

  /** Only cl_khr_fp16 allows a {@code half} parameter, so the source may take a float instead. */
  private int storeHalf(int index, short bits) {
    if (!signature.parameters().get(index).type().equals("float")) {
      scratch.set(JAVA_SHORT, 0, bits);
      return Short.BYTES;
    }
    boolean isFloat16 = kernel.parameters().get(index).type() == DataType.FLOAT16;
    scratch.set(
        JAVA_FLOAT,
        0,
        isFloat16 ? Float.float16ToFloat(bits) : Float.intBitsToFloat(bits << Short.SIZE));
    return Float.BYTES;
  }

  private void setArgument(int index, long bytes, long value) {
    int status = LaunchCalls.setArgument(handle, index, bytes, value);
    if (status != 0) {
      throw new DeviceException(
          "%s cannot take a value of %s bytes for `%s`: %s"
              .formatted(kernel, bytes, signature.parameters().get(index), ClErrors.name(status)));
    }
  }
}
