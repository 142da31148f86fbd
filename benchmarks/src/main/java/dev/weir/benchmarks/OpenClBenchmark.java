package dev.weir.benchmarks;

import static dev.weir.tensor.DataType.FLOAT32;

import dev.weir.runtime.Buffer;
import dev.weir.runtime.Device;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Stream;
import dev.weir.trace.Tracer;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import org.jocl.CL;
import org.jocl.Pointer;
import org.jocl.Sizeof;
import org.jocl.cl_command_queue;
import org.jocl.cl_context;
import org.jocl.cl_device_id;
import org.jocl.cl_kernel;
import org.jocl.cl_platform_id;
import org.jocl.cl_program;
import org.lwjgl.BufferUtils;
import org.lwjgl.PointerBuffer;
import org.lwjgl.opencl.CL10;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * Launches an empty kernel with three buffer arguments on the first OpenCL device, in batches that
 * end in a sync, as {@code launch_peer.c} does. The peers' objects are released when their process
 * ends.
 */
@Fork(
    value = 2,
    jvmArgs = {
      "-Xms256m",
      "-Xmx256m",
      "-XX:+AlwaysPreTouch",
      "--enable-native-access=ALL-UNNAMED",
      "--sun-misc-unsafe-memory-access=allow"
    })
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@OperationsPerInvocation(OpenClBenchmark.BATCH)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 4, time = 1)
@SuppressWarnings("NullAway") // JMH calls open() first, and JOCL takes nulls.
public class OpenClBenchmark {
  static final int BATCH = 1_000;

  private static final int BUFFERS = 3;
  private static final Grid GRID = Grid.of(1);
  private static final String SOURCE =
      "kernel void add(global const float* a, global const float* b, global float* c) {}";
  private static final Kernel ADD =
      Kernel.named("add")
          .reads("a", FLOAT32)
          .reads("b", FLOAT32)
          .writes("c", FLOAT32)
          .opencl(SOURCE)
          .build();

  /** Weir's objects. */
  @State(Scope.Thread)
  public static class Weir {
    private final Buffer[] buffers = new Buffer[BUFFERS];
    private Device device;
    private Stream stream;

    @Setup
    public void open() {
      device = Device.open("opencl", new Tracer());
      stream = device.stream("s");
      Arrays.setAll(buffers, _ -> device.buffer("x", FLOAT32, 1));
    }

    @TearDown
    public void close() {
      device.close();
    }
  }

  /** JOCL's objects. */
  @State(Scope.Thread)
  public static class Jocl {
    private final Pointer[] buffers = new Pointer[BUFFERS];
    private final long[] items = {1};
    private cl_command_queue queue;
    private cl_kernel kernel;

    @Setup
    @SuppressWarnings("deprecation") // It is the call that the other peers make.
    public void open() {
      keepSignalHandlers();
      CL.setExceptionsEnabled(true);
      var platforms = new cl_platform_id[1];
      var devices = new cl_device_id[1];
      CL.clGetPlatformIDs(1, platforms, null);
      CL.clGetDeviceIDs(platforms[0], CL.CL_DEVICE_TYPE_ALL, 1, devices, null);
      cl_context context = CL.clCreateContext(null, 1, devices, null, null, null);
      queue = CL.clCreateCommandQueue(context, devices[0], 0, null);
      cl_program program =
          CL.clCreateProgramWithSource(context, 1, new String[] {SOURCE}, null, null);
      CL.clBuildProgram(program, 0, null, null, null, null);
      kernel = CL.clCreateKernel(program, "add", null);
      Arrays.setAll(
          buffers,
          _ ->
              Pointer.to(
                  CL.clCreateBuffer(context, CL.CL_MEM_READ_WRITE, Float.BYTES, null, null)));
    }
  }

  /** LWJGL's objects. */
  @State(Scope.Thread)
  public static class Lwjgl {
    private final long[] buffers = new long[BUFFERS];
    private PointerBuffer items;
    private long queue;
    private long kernel;

    @Setup
    public void open() {
      keepSignalHandlers();
      IntBuffer status = BufferUtils.createIntBuffer(1);
      PointerBuffer found = BufferUtils.createPointerBuffer(1);
      check(CL10.clGetPlatformIDs(found, (IntBuffer) null));
      check(CL10.clGetDeviceIDs(found.get(0), CL10.CL_DEVICE_TYPE_ALL, found, (IntBuffer) null));
      long device = found.get(0);
      long context = CL10.clCreateContext(null, device, null, 0, status);
      queue = CL10.clCreateCommandQueue(context, device, 0, status);
      long program = CL10.clCreateProgramWithSource(context, SOURCE, status);
      check(CL10.clBuildProgram(program, device, "", null, 0));
      kernel = CL10.clCreateKernel(program, "add", status);
      Arrays.setAll(
          buffers, _ -> CL10.clCreateBuffer(context, CL10.CL_MEM_READ_WRITE, Float.BYTES, status));
      items = BufferUtils.createPointerBuffer(1).put(0, 1);
    }
  }

  @Benchmark
  public void weir(Weir state) {
    for (int i = 0; i < BATCH; i++) {
      state.stream.launch(ADD, GRID, state.buffers[0], state.buffers[1], state.buffers[2]);
    }
    state.stream.synchronize();
  }

  /** Every argument differs from the previous launch's, so the driver must set all three. */
  @Benchmark
  public void weirRotating(Weir state) {
    for (int i = 0; i < BATCH; i++) {
      state.stream.launch(
          ADD,
          GRID,
          state.buffers[i % BUFFERS],
          state.buffers[(i + 1) % BUFFERS],
          state.buffers[(i + 2) % BUFFERS]);
    }
    state.stream.synchronize();
  }

  @Benchmark
  public void jocl(Jocl state) {
    for (int i = 0; i < BATCH; i++) {
      for (int index = 0; index < BUFFERS; index++) {
        CL.clSetKernelArg(state.kernel, index, Sizeof.cl_mem, state.buffers[index]);
      }
      CL.clEnqueueNDRangeKernel(
          state.queue, state.kernel, 1, null, state.items, null, 0, null, null);
    }
    CL.clFinish(state.queue);
  }

  @Benchmark
  public void lwjgl(Lwjgl state) {
    for (int i = 0; i < BATCH; i++) {
      for (int index = 0; index < BUFFERS; index++) {
        check(CL10.clSetKernelArg1p(state.kernel, index, state.buffers[index]));
      }
      check(
          CL10.clEnqueueNDRangeKernel(
              state.queue, state.kernel, 1, null, state.items, null, null, null));
    }
    check(CL10.clFinish(state.queue));
  }

  /**
   * Lets Weir initialize the OpenCL platform first. Weir keeps the JVM's signal handlers working,
   * and a peer would let the platform replace them and crash the JVM.
   */
  private static void keepSignalHandlers() {
    var _ = Device.drivers();
  }

  private static void check(int status) {
    if (status != 0) {
      throw new IllegalStateException("OpenCL failed with " + status);
    }
  }
}
