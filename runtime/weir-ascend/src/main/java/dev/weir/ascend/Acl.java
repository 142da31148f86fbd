package dev.weir.ascend;

import dev.weir.vendor.binding.NativeCall;
import dev.weir.vendor.binding.NativeFunction;
import dev.weir.vendor.binding.NativeMemory;

/**
 * The functions of {@code libacl_rt} that Weir calls. They came in different releases of CANN, so
 * each is looked up only when it is needed.
 */
@SuppressWarnings("ImmutableEnumChecker") // The only state is the lazily linked handle.
enum Acl implements NativeCall {
  INIT("aclInit", "ip"),
  RECENT_ERROR("aclGetRecentErrMsg", "p"),
  CHIP_NAME("aclrtGetSocName", "p"),
  DEVICE_COUNT("aclrtGetDeviceCount", "ip"),
  DEVICE_INFO("aclrtGetDeviceInfo", "iiip"),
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
  DESTROY_STREAM_FORCE("aclrtDestroyStreamForce", "ip"),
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
  COPY_2D("aclrtMemcpy2dAsync", "ippppppip"),
  CAN_ACCESS_PEER("aclrtDeviceCanAccessPeer", "ipii"),
  ENABLE_PEER_ACCESS("aclrtDeviceEnablePeerAccess", "iii"),
  SET_8("aclrtMemsetAsync", "ippipp"),
  SET_BLOCKING("aclrtMemset", "ippip"),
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
  SET_DESTROY_CALLBACK("aclmdlRIDestroyRegisterCallback", "ippp"),
  EXECUTE("aclmdlRIExecuteAsync", "ipp"),
  DESTROY_MODEL("aclmdlRIDestroy", "ip");

  private final NativeFunction function;

  Acl(String symbol, String signature) {
    function = new NativeFunction(AclLibrary.INSTANCE, symbol, signature);
  }

  /**
   * Reads and clears this thread's error messages. ACL keeps them until they are read, and would
   * add them to the next failure.
   */
  static String takeErrorMessage() {
    return NativeMemory.stringAt(RECENT_ERROR.function.invoke()).strip();
  }

  @Override
  public NativeFunction function() {
    return function;
  }

  @Override
  public String describeStatus(int status) {
    String message = takeErrorMessage();
    return AclErrors.name(status) + (message.isEmpty() ? "" : ": " + message);
  }

  /**
   * Makes a call whose failure can be ignored: returns the status, and discards any error message.
   */
  int tryCall(long... arguments) {
    int status = status(arguments);
    if (status != 0) {
      var _ = takeErrorMessage();
    }
    return status;
  }
}
