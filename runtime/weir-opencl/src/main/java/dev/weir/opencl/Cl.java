package dev.weir.opencl;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The OpenCL 1.2 functions that the driver calls, with their signatures as {@link Library#link}
 * takes them. Objects and pointers are longs. Those on a launch's path are in {@link LaunchCalls}.
 */
@SuppressWarnings("ImmutableEnumChecker") // A function is linked at its first call.
enum Cl {
  GET_PLATFORM_IDS("clGetPlatformIDs", "iipp"),
  GET_PLATFORM_INFO("clGetPlatformInfo", "ipippp"),
  FIND_EXTENSION("clGetExtensionFunctionAddressForPlatform", "ppp"),
  GET_DEVICE_IDS("clGetDeviceIDs", "ippipp"),
  GET_DEVICE_INFO("clGetDeviceInfo", "ipippp"),
  CREATE_CONTEXT("clCreateContext", "ppipppp"),
  RELEASE_CONTEXT("clReleaseContext", "ip"),
  CREATE_QUEUE("clCreateCommandQueue", "ppppp"),
  GET_QUEUE_INFO("clGetCommandQueueInfo", "ipippp"),
  RETAIN_QUEUE("clRetainCommandQueue", "ip"),
  RELEASE_QUEUE("clReleaseCommandQueue", "ip"),
  FINISH("clFinish", "ip"),
  CREATE_BUFFER("clCreateBuffer", "pppppp"),
  CREATE_SUB_BUFFER("clCreateSubBuffer", "pppipp"),
  GET_MEMORY_INFO("clGetMemObjectInfo", "ipippp"),
  RETAIN_MEMORY("clRetainMemObject", "ip"),
  RELEASE_MEMORY("clReleaseMemObject", "ip"),
  CREATE_PROGRAM("clCreateProgramWithSource", "ppippp"),
  BUILD_PROGRAM("clBuildProgram", "ipipppp"),
  GET_PROGRAM_INFO("clGetProgramInfo", "ipippp"),
  GET_BUILD_INFO("clGetProgramBuildInfo", "ippippp"),
  RELEASE_PROGRAM("clReleaseProgram", "ip"),
  CREATE_KERNEL("clCreateKernel", "pppp"),
  GET_KERNEL_INFO("clGetKernelInfo", "ipippp"),
  GET_ARGUMENT_INFO("clGetKernelArgInfo", "ipiippp"),
  GET_GROUP_INFO("clGetKernelWorkGroupInfo", "ippippp"),
  RELEASE_KERNEL("clReleaseKernel", "ip"),
  READ("clEnqueueReadBuffer", "ippipppipp"),
  WRITE("clEnqueueWriteBuffer", "ippipppipp"),
  COPY("clEnqueueCopyBuffer", "ippppppipp"),
  FILL("clEnqueueFillBuffer", "ippppppipp"),
  MAP("clEnqueueMapBuffer", "pppipppippp"),
  UNMAP("clEnqueueUnmapMemObject", "ipppipp"),
  MARKER("clEnqueueMarkerWithWaitList", "ipipp"),
  BARRIER("clEnqueueBarrierWithWaitList", "ipipp"),
  CREATE_USER_EVENT("clCreateUserEvent", "ppp"),
  SET_USER_EVENT("clSetUserEventStatus", "ipi"),
  WAIT_FOR_EVENTS("clWaitForEvents", "iip"),
  GET_EVENT_INFO("clGetEventInfo", "ipippp"),
  GET_PROFILING_INFO("clGetEventProfilingInfo", "ipippp"),
  RETAIN_EVENT("clRetainEvent", "ip"),
  RELEASE_EVENT("clReleaseEvent", "ip");

  /** The references that this process holds through the driver, which tests expect to balance. */
  static final AtomicLong HELD = new AtomicLong();

  final String symbol;
  private final String signature;
  private volatile @Nullable MethodHandle handle;

  Cl(String symbol, String signature) {
    this.symbol = symbol;
    this.signature = signature;
  }

  /** Calls a function that returns a status, and returns that. */
  int status(long... arguments) {
    return (int) invoke(arguments);
  }

  /** Calls a function that returns a status, and throws unless that is success. */
  void call(long... arguments) {
    Status.check(symbol, status(arguments));
  }

  /** Calls a function whose last parameter, which is left out here, is for its status. */
  long make(long... arguments) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment status = arena.allocate(JAVA_INT);
      long result = invoke(with(arguments, status.address()));
      Status.check(symbol, status.get(JAVA_INT, 0));
      HELD.addAndGet(this == MAP ? 0 : 1);
      return result;
    }
  }

  /** Calls a function whose last parameter, which is left out here, is for its event. */
  long enqueue(long... arguments) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment event = arena.allocate(JAVA_LONG);
      call(with(arguments, event.address()));
      HELD.incrementAndGet();
      return event.get(JAVA_LONG, 0);
    }
  }

  long retain(long object) {
    call(object);
    HELD.incrementAndGet();
    return object;
  }

  void release(long object) {
    HELD.decrementAndGet();
    call(object);
  }

  // The queries, less the three parameters in which each ends.

  int queryInt(long... subject) {
    return query(subject, Integer.BYTES, value -> value.get(JAVA_INT, 0));
  }

  long queryLong(long... subject) {
    return query(subject, Long.BYTES, value -> value.get(JAVA_LONG, 0));
  }

  long[] queryLongs(long... subject) {
    return query(subject, sizeOf(subject), value -> value.toArray(JAVA_LONG));
  }

  String queryText(long... subject) {
    return query(subject, sizeOf(subject) + 1, value -> value.getString(0)).strip();
  }

  private long sizeOf(long[] subject) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment size = arena.allocate(JAVA_LONG);
      call(with(subject, 0, 0, size.address()));
      return size.get(JAVA_LONG, 0);
    }
  }

  private <T> T query(long[] subject, long bytes, Function<MemorySegment, T> read) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment value = arena.allocate(bytes, Long.BYTES);
      call(with(subject, bytes, value.address(), 0));
      return read.apply(value);
    }
  }

  long invoke(long... arguments) {
    MethodHandle linked = handle;
    if (linked == null) {
      linked = Library.link(symbol, signature).asSpreader(long[].class, signature.length() - 1);
      handle = linked;
    }
    try {
      return (long) linked.invokeExact(arguments);
    } catch (Throwable failure) {
      throw new AssertionError("a call of " + symbol + " does not fit its signature", failure);
    }
  }

  static long[] with(long[] first, long... last) {
    long[] all = Arrays.copyOf(first, first.length + last.length);
    System.arraycopy(last, 0, all, first.length, last.length);
    return all;
  }
}
