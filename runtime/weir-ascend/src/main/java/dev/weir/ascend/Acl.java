package dev.weir.ascend;

import dev.weir.vendor.binding.NativeCall;
import dev.weir.vendor.binding.NativeFunction;
import dev.weir.vendor.binding.NativeLibrary;

/**
 * The functions of {@code libacl_rt} that Weir calls. They came in different releases of CANN, so
 * each is looked up only when it is needed.
 */
@SuppressWarnings("ImmutableEnumChecker") // A function only remembers that it is linked.
enum Acl implements NativeCall {
  INIT("aclInit", "ip"),
  RECENT_ERROR("aclGetRecentErrMsg", "p"),
  CHIP_NAME("aclrtGetSocName", "p"),
  DEVICE_COUNT("aclrtGetDeviceCount", "ip"),
  SET_DEVICE("aclrtSetDevice", "ii"),
  RESET_DEVICE("aclrtResetDevice", "ii"),
  GET_CURRENT("aclrtGetCurrentContext", "ip"),
  SET_CURRENT("aclrtSetCurrentContext", "ip"),
  STREAMS_LEFT("aclrtGetStreamAvailableNum", "ip"),
  CREATE_STREAM("aclrtCreateStreamWithConfig", "ipii"),
  SET_FAILURE_MODE("aclrtSetStreamFailureMode", "ipp"),
  STREAM_ID("aclrtStreamGetId", "ipp"),
  QUERY_STREAM("aclrtStreamQuery", "ipp"),
  WAIT_FOR_EVENT("aclrtStreamWaitEvent", "ipp"),
  DESTROY_STREAM("aclrtDestroyStream", "ip"),
  FORCE_STREAM("aclrtDestroyStreamForce", "ip"),
  SUBSCRIBE("aclrtSubscribeReport", "ipp"),
  UNSUBSCRIBE("aclrtUnSubscribeReport", "ipp"),
  LAUNCH_CALLBACK("aclrtLaunchCallback", "ippip"),
  PROCESS_REPORT("aclrtProcessReport", "ii"),
  CREATE_EVENT("aclrtCreateEventExWithFlag", "ipi"),
  RECORD_EVENT("aclrtRecordEvent", "ipp"),
  QUERY_EVENT("aclrtQueryEventStatus", "ipp"),
  ELAPSED_TIME("aclrtEventElapsedTime", "ippp"),
  DESTROY_EVENT("aclrtDestroyEvent", "ip"),
  ALLOCATE("aclrtMalloc", "ippi"),
  FREE("aclrtFree", "ip"),
  ALLOCATE_HOST("aclrtMallocHost", "ipp"),
  FREE_HOST("aclrtFreeHost", "ip"),
  MAP_HOST("aclrtHostRegister", "ippip"),
  UNMAP_HOST("aclrtHostUnregister", "ip"),
  POINTER_ATTRIBUTES("aclrtPointerGetAttributes", "ipp"),
  COPY("aclrtMemcpyAsync", "ippppip"),
  SET_8("aclrtMemsetAsync", "ippipp"),

  SET_NOW("aclrtMemset", "ippip"),
  LOAD_BINARY("aclrtBinaryLoadFromData", "ipppp"),
  GET_FUNCTION("aclrtBinaryGetFunction", "ippp"),
  UNLOAD_BINARY("aclrtBinaryUnLoad", "ip"),
  PARAMETER_COUNT("aclrtFunctionGetParamCount", "ipp"),
  PARAMETER_INFO("aclrtFunctionGetParamInfo", "ipppp"),
  FUNCTION_ATTRIBUTE("aclrtGetFunctionAttribute", "ipip"),
  START_ARGUMENTS("aclrtKernelArgsInit", "ipp"),
  APPEND_ARGUMENT("aclrtKernelArgsAppend", "ipppp"),
  FINALIZE_ARGUMENTS("aclrtKernelArgsFinalize", "ip"),
  LAUNCH("aclrtLaunchKernelWithConfig", "ipipppp"),
  BEGIN_CAPTURE("aclmdlRICaptureBegin", "ipi"),
  END_CAPTURE("aclmdlRICaptureEnd", "ipp"),
  WHEN_DESTROYED("aclmdlRIDestroyRegisterCallback", "ippp"),
  EXECUTE("aclmdlRIExecuteAsync", "ipp"),
  DESTROY_MODEL("aclmdlRIDestroy", "ip");

  private final NativeFunction function;

  Acl(String symbol, String signature) {
    function = new NativeFunction(AscendDriver.LIBRARY, symbol, signature);
  }

  /** ACL keeps a thread's messages until they are read, and would add them to the next failure. */
  static String takeMessage() {
    return NativeLibrary.textAt(RECENT_ERROR.function.invoke()).strip();
  }

  @Override
  public NativeFunction function() {
    return function;
  }

  @Override
  public String explain(int status) {
    String message = takeMessage();
    return AclErrors.name(status) + (message.isEmpty() ? "" : ": " + message);
  }

  /** For a call whose failure changes nothing. Returns the status. */
  int attempt(long... arguments) {
    int status = status(arguments);
    if (status != 0) {
      var _ = takeMessage();
    }
    return status;
  }
}
