package dev.weir.cuda;

import dev.weir.vendor.binding.NativeCall;
import dev.weir.vendor.binding.NativeFunction;
import dev.weir.vendor.binding.NativeMemory;

/** The functions of {@code libnvrtc} that Weir calls. */
@SuppressWarnings("ImmutableEnumChecker") // The only state is the lazily linked handle.
enum Rtc implements NativeCall {
  ERROR_TEXT("nvrtcGetErrorString", "pi"),
  ARCHITECTURE_COUNT("nvrtcGetNumSupportedArchs", "ip"),
  ARCHITECTURES("nvrtcGetSupportedArchs", "ip"),
  CREATE("nvrtcCreateProgram", "ipppipp"),
  ADD_NAME("nvrtcAddNameExpression", "ipp"),
  COMPILE("nvrtcCompileProgram", "ipip"),
  LOG_SIZE("nvrtcGetProgramLogSize", "ipp"),
  LOG("nvrtcGetProgramLog", "ipp"),
  LOWERED_NAME("nvrtcGetLoweredName", "ippp"),
  CUBIN_SIZE("nvrtcGetCUBINSize", "ipp"),
  CUBIN("nvrtcGetCUBIN", "ipp"),
  PTX_SIZE("nvrtcGetPTXSize", "ipp"),
  PTX("nvrtcGetPTX", "ipp"),
  DESTROY("nvrtcDestroyProgram", "ip");

  private final NativeFunction function;

  Rtc(String symbol, String signature) {
    function = new NativeFunction(NvrtcLibrary.INSTANCE, symbol, signature);
  }

  @Override
  public NativeFunction function() {
    return function;
  }

  @Override
  public String describeStatus(int status) {
    return NativeMemory.stringAt(ERROR_TEXT.function.invoke(status)) + " (" + status + ")";
  }
}
