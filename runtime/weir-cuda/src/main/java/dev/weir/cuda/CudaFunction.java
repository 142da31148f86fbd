package dev.weir.cuda;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Body;
import dev.weir.vendor.ArgumentBlock;
import dev.weir.vendor.api.NativeKernel;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A kernel's {@code CUfunction}, in a module of its own. */
final class CudaFunction implements NativeKernel {
  private static final MethodHandle LAUNCH = Cu.LAUNCH.function().link();
  private static final int LOG_BYTES = 16 << 10;

  private final Kernel kernel;
  private final long module;
  private final long function;
  private final LaunchGeometry geometry;
  private final ArgumentBlock arguments;
  private final MemorySegment argumentPointers;

  /** The function's current limit on dynamic shared memory. A launch that needs more raises it. */
  private long allowedLocalBytes;

  // The latest grid, and the block size chosen for it.
  private @Nullable Grid lastGrid;
  private int[] block = {};

  private CudaFunction(CudaDevice device, Kernel kernel, long module, String entry) {
    this.kernel = kernel;
    this.module = module;
    function = findFunction(module, entry);
    arguments = new ArgumentBlock(kernel, 0);
    if (Cu.PARAMETER_INFO.exists()) {
      arguments.requireSizes(parameterSizes(), entry);
    }
    argumentPointers =
        Arena.ofAuto()
            .allocateFrom(
                JAVA_LONG,
                IntStream.range(0, kernel.parameters().size())
                    .mapToLong(arguments::addressOf)
                    .toArray());
    allowedLocalBytes = attribute(CudaConstants.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    geometry =
        new LaunchGeometry(
            attribute(CudaConstants.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
            device.maxBlockSize(),
            new int[] {
              device.attribute(CudaConstants.CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
              device.attribute(CudaConstants.CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
              device.attribute(CudaConstants.CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)
            },
            device.maxSharedBytes() - attribute(CudaConstants.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
  }

  static CudaFunction load(CudaDevice device, Kernel kernel) {
    ModuleImage image = imageOf(kernel, device.architecture());
    long module = loadModule(image.bytes());
    try {
      return new CudaFunction(device, kernel, module, image.entry());
    } catch (DeviceException failure) {
      var _ = Cu.UNLOAD_MODULE.status(module);
      throw failure;
    }
  }

  /** Returns what to load for a kernel, and compiles it if its body is source code. */
  static ModuleImage imageOf(Kernel kernel, int architecture) {
    Body.Cuda body =
        kernel
            .cudaBody()
            .orElseThrow(
                () ->
                    new DeviceException(
                        "it has no body for CUDA; give it one with cuda(...), ptx(...) or cubin(...)"));
    return switch (body) {
      case Body.CudaSource source -> NvrtcCache.imageOf(kernel, source, architecture);
      case Body.Ptx(String text, String entry) -> ModuleImage.ofPtx(text, entry);
      case Body.Binary(MemorySegment bytes, String entry) -> ModuleImage.ofBinary(bytes, entry);
    };
  }

  @Override
  public void check(Grid grid) {
    if (lastGrid == null || !hasSameShape(grid, lastGrid)) {
      try {
        block = geometry.blockFor(grid);
      } catch (DeviceException failure) {
        throw cannotRun(grid, failure);
      }
      lastGrid = grid;
    }
  }

  @Override
  public void launch(long stream, Grid grid, List<Object> values) {
    check(grid);
    arguments.set(values);
    try {
      if (grid.localBytes() > allowedLocalBytes) {
        Cu.SET_FUNCTION_ATTRIBUTE.call(
            function,
            CudaConstants.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            grid.localBytes());
        allowedLocalBytes = grid.localBytes();
      }
      Cu.LAUNCH.check(enqueue(stream, grid, block[0], block[1], block[2]));
    } catch (DeviceException failure) {
      throw cannotRun(grid, failure);
    }
  }

  @Override
  public void unload() {
    Cu.UNLOAD_MODULE.call(module);
  }

  private int enqueue(long stream, Grid grid, long x, long y, long z) {
    try {
      return (int)
          (long)
              LAUNCH.invokeExact(
                  function,
                  grid.size(0) / x,
                  grid.size(1) / y,
                  grid.size(2) / z,
                  x,
                  y,
                  z,
                  grid.localBytes(),
                  stream,
                  argumentPointers.byteSize() == 0 ? 0 : argumentPointers.address(),
                  0L);
    } catch (Throwable impossible) {
      throw new AssertionError(impossible);
    }
  }

  private DeviceException cannotRun(Grid grid, DeviceException cause) {
    return new DeviceException(kernel + " cannot run " + grid + ": " + cause.getMessage(), cause);
  }

  private int attribute(int which) {
    return (int) Cu.FUNCTION_ATTRIBUTE.callOutFirst(which, function);
  }

  /** CUDA reveals the number of parameters only by rejecting the index after the last. */
  private List<Long> parameterSizes() {
    var sizes = new ArrayList<Long>();
    try (Arena arena = Arena.ofConfined()) {
      long offset = arena.allocate(JAVA_LONG).address();
      MemorySegment size = arena.allocate(JAVA_LONG);
      while (true) {
        int status = Cu.PARAMETER_INFO.status(function, sizes.size(), offset, size.address());
        if (status == CudaConstants.CUDA_ERROR_INVALID_VALUE) {
          return sizes;
        }
        Cu.PARAMETER_INFO.check(status);
        sizes.add(size.get(JAVA_LONG, 0));
      }
    }
  }

  private static boolean hasSameShape(Grid one, Grid other) {
    for (int axis = 0; axis < LaunchGeometry.AXES; axis++) {
      if (one.size(axis) != other.size(axis) || one.groupSize(axis) != other.groupSize(axis)) {
        return false;
      }
    }
    return one.localBytes() == other.localBytes();
  }

  private static long loadModule(MemorySegment image) {
    try (Arena arena = Arena.ofConfined()) {
      // PTX must end in a NUL.
      MemorySegment bytes = arena.allocate(image.byteSize() + 1, Long.BYTES).copyFrom(image);
      MemorySegment log = arena.allocate(LOG_BYTES + 1);
      MemorySegment options =
          arena.allocateFrom(
              JAVA_INT,
              CudaConstants.CU_JIT_ERROR_LOG_BUFFER,
              CudaConstants.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
      MemorySegment values = arena.allocateFrom(JAVA_LONG, log.address(), LOG_BYTES);
      try {
        return Cu.LOAD_MODULE.callOutFirst(bytes.address(), 2, options.address(), values.address());
      } catch (DeviceException failure) {
        throw new DeviceException(
            (failure.getMessage() + "\n" + log.getString(0)).strip(), failure);
      }
    }
  }

  private static long findFunction(long module, String entry) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment found = arena.allocate(JAVA_LONG);
      int status =
          Cu.GET_FUNCTION.status(found.address(), module, arena.allocateFrom(entry).address());
      if (status == CudaConstants.CUDA_ERROR_NOT_FOUND) {
        throw new DeviceException(
            "its code has no entry `%s`; a function that is not extern \"C\" goes by its mangled name"
                .formatted(entry));
      }
      Cu.GET_FUNCTION.check(status);
      return found.get(JAVA_LONG, 0);
    }
  }
}
