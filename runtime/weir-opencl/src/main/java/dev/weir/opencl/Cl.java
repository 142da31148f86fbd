package dev.weir.opencl;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.vendor.binding.NativeCall;
import dev.weir.vendor.binding.NativeFunction;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;

/**
 * The OpenCL 1.2 functions that the driver calls. Objects and pointers are longs. A kernel launch
 * goes through the faster handles in {@link LaunchCalls}.
 */
@SuppressWarnings("ImmutableEnumChecker") // The only state is the lazily linked handle.
enum Cl implements NativeCall {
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
  FLUSH("clFlush", "ip"),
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
  SET_ARGUMENT("clSetKernelArg", "ipipp"),
  LAUNCH("clEnqueueNDRangeKernel", "ippipppipp"),
  READ("clEnqueueReadBuffer", "ippipppipp"),
  WRITE("clEnqueueWriteBuffer", "ippipppipp"),
  COPY("clEnqueueCopyBuffer", "ippppppipp"),
  READ_RECTANGLE("clEnqueueReadBufferRect", "ippippppppppipp"),
  WRITE_RECTANGLE("clEnqueueWriteBufferRect", "ippippppppppipp"),
  COPY_RECTANGLE("clEnqueueCopyBufferRect", "ippppppppppipp"),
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

  /** How many OpenCL references the driver holds. Tests check that it returns to zero. */
  static final AtomicLong LIVE_REFERENCES = new AtomicLong();

  private final NativeFunction function;

  Cl(String symbol, String signature) {
    function = new NativeFunction(ClLibrary.INSTANCE, symbol, signature);
  }

  @Override
  public NativeFunction function() {
    return function;
  }

  @Override
  public String describeStatus(int status) {
    return ClErrors.name(status);
  }

  /**
   * Calls a function that returns an object, and whose last parameter, left out here, receives its
   * status.
   */
  long create(long... arguments) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment status = arena.allocate(JAVA_INT);
      long result = function.invoke(NativeFunction.append(arguments, status.address()));
      check(status.get(JAVA_INT, 0));
      LIVE_REFERENCES.addAndGet(this == MAP ? 0 : 1);
      return result;
    }
  }

  /**
   * Calls a function whose last parameter, left out here, receives an event, and returns the event.
   */
  long enqueue(long... arguments) {
    long event = callOutLast(arguments);
    LIVE_REFERENCES.incrementAndGet();
    return event;
  }

  long retain(long object) {
    call(object);
    LIVE_REFERENCES.incrementAndGet();
    return object;
  }

  void release(long object) {
    LIVE_REFERENCES.decrementAndGet();
    call(object);
  }

  // Calls of the clGet*Info functions, without their last three parameters: the size of the
  // buffer, the buffer, and the size of the value.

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
    return callOutLast(NativeFunction.append(subject, 0, 0));
  }

  private <T> T query(long[] subject, long bytes, Function<MemorySegment, T> read) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment value = arena.allocate(bytes, Long.BYTES);
      call(NativeFunction.append(subject, bytes, value.address(), 0));
      return read.apply(value);
    }
  }
}
