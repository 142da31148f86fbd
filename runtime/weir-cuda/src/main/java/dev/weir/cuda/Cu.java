package dev.weir.cuda;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.vendor.binding.NativeCall;
import dev.weir.vendor.binding.NativeFunction;
import dev.weir.vendor.binding.NativeMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** The functions of {@code libcuda} that Weir calls, by the symbols that {@code cuda.h} maps to. */
@SuppressWarnings("ImmutableEnumChecker") // The only state is the lazily linked handle.
enum Cu implements NativeCall {
  INIT("cuInit", "ii"),
  VERSION("cuDriverGetVersion", "ip"),
  ERROR_NAME("cuGetErrorName", "iip"),
  ERROR_TEXT("cuGetErrorString", "iip"),
  DEVICE_COUNT("cuDeviceGetCount", "ip"),
  DEVICE("cuDeviceGet", "ipi"),
  DEVICE_NAME("cuDeviceGetName", "ipii"),
  DEVICE_BYTES("cuDeviceTotalMem_v2", "ipi"),
  DEVICE_ATTRIBUTE("cuDeviceGetAttribute", "ipii"),
  RETAIN_CONTEXT("cuDevicePrimaryCtxRetain", "ipi"),
  RELEASE_CONTEXT("cuDevicePrimaryCtxRelease_v2", "ii"),
  GET_CURRENT("cuCtxGetCurrent", "ip"),
  SET_CURRENT("cuCtxSetCurrent", "ip"),
  PRIORITY_RANGE("cuCtxGetStreamPriorityRange", "ipp"),
  CREATE_STREAM("cuStreamCreateWithPriority", "ipii"),
  STREAM_CONTEXT("cuStreamGetCtx", "ipp"),
  STREAM_ID("cuStreamGetId", "ipp"),
  QUERY_STREAM("cuStreamQuery", "ip"),
  SYNCHRONIZE_STREAM("cuStreamSynchronize", "ip"),
  WAIT_FOR_EVENT("cuStreamWaitEvent", "ippi"),
  WAIT_FOR_VALUE("cuStreamWaitValue32_v2", "ippii"),
  LAUNCH_HOST_FUNCTION("cuLaunchHostFunc", "ippp"),
  DESTROY_STREAM("cuStreamDestroy_v2", "ip"),
  CREATE_EVENT("cuEventCreate", "ipi"),
  RECORD_EVENT("cuEventRecord", "ipp"),
  QUERY_EVENT("cuEventQuery", "ip"),
  ELAPSED_TIME("cuEventElapsedTime_v2", "ippp"),
  /** For drivers before 12.8. */
  OLD_ELAPSED_TIME("cuEventElapsedTime", "ippp"),
  DESTROY_EVENT("cuEventDestroy_v2", "ip"),
  ALLOCATE("cuMemAlloc_v2", "ipp"),
  FREE("cuMemFree_v2", "ip"),
  ALLOCATE_HOST("cuMemHostAlloc", "ippi"),
  FREE_HOST("cuMemFreeHost", "ip"),
  POINTER_ATTRIBUTE("cuPointerGetAttribute", "ipip"),
  COPY("cuMemcpyAsync", "ipppp"),
  COPY_2D("cuMemcpy2DAsync_v2", "ipp"),
  CAN_ACCESS_PEER("cuDeviceCanAccessPeer", "ipii"),
  ENABLE_PEER_ACCESS("cuCtxEnablePeerAccess", "ipi"),
  SET_8("cuMemsetD8Async", "ipipp"),
  SET_16("cuMemsetD16Async", "ipipp"),
  SET_32("cuMemsetD32Async", "ipipp"),
  LOAD_MODULE("cuModuleLoadDataEx", "ippipp"),
  GET_FUNCTION("cuModuleGetFunction", "ippp"),
  UNLOAD_MODULE("cuModuleUnload", "ip"),
  FUNCTION_ATTRIBUTE("cuFuncGetAttribute", "ipip"),
  SET_FUNCTION_ATTRIBUTE("cuFuncSetAttribute", "ipii"),
  /** From 12.4 on. */
  PARAMETER_INFO("cuFuncGetParamInfo", "ipppp"),
  LAUNCH("cuLaunchKernel", "ipiiiiiiippp"),
  BEGIN_CAPTURE("cuStreamBeginCapture_v2", "ipi"),
  END_CAPTURE("cuStreamEndCapture", "ipp"),
  INSTANTIATE("cuGraphInstantiateWithFlags", "ippp"),
  DESTROY_GRAPH("cuGraphDestroy", "ip"),
  LAUNCH_GRAPH("cuGraphLaunch", "ipp"),
  DESTROY_EXECUTABLE("cuGraphExecDestroy", "ip");

  private final NativeFunction function;

  Cu(String symbol, String signature) {
    function = new NativeFunction(CudaLibrary.INSTANCE, symbol, signature);
  }

  @Override
  public NativeFunction function() {
    return function;
  }

  @Override
  public String describeStatus(int status) {
    String name = lookUpText(ERROR_NAME, status);
    return name.isEmpty()
        ? "code " + status
        : name + " (" + status + "): " + lookUpText(ERROR_TEXT, status);
  }

  /**
   * Calls a query function, for which {@code CUDA_ERROR_NOT_READY} is an answer and not an error.
   */
  boolean isDone(long handle) {
    int status = status(handle);
    if (status != CudaConstants.CUDA_ERROR_NOT_READY) {
      check(status);
    }
    return status == 0;
  }

  private static String lookUpText(Cu getter, int status) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment text = arena.allocate(JAVA_LONG);
      return getter.status(status, text.address()) == 0
          ? NativeMemory.stringAt(text.get(JAVA_LONG, 0))
          : "";
    }
  }
}
