package dev.weir.ascend;

/**
 * Constants from ACL's headers. A test has the C++ compiler check them, where those are installed.
 */
final class AclConstants {
  static final int ACL_ERROR_INVALID_PARAM = 100_000;
  static final int ACL_ERROR_REPEAT_INITIALIZE = 100_002;
  static final int ACL_ERROR_RT_PARAM_INVALID = 107_000;
  static final int ACL_ERROR_RT_EVENT_TIMESTAMP_REVERSAL = 107_007;
  static final int ACL_ERROR_API_NOT_SUPPORT = 200_001;
  static final int ACL_ERROR_FEATURE_UNSUPPORTED = 200_006;
  static final int ACL_ERROR_RT_FEATURE_NOT_SUPPORT = 207_000;
  static final int ACL_ERROR_RT_REPORT_TIMEOUT = 507_012;

  static final int ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE = 301;

  static final int ACL_STREAM_FAST_LAUNCH = 1;
  static final int ACL_STREAM_FAST_SYNC = 2;
  static final int ACL_STOP_ON_FAILURE = 1;
  static final int ACL_CALLBACK_BLOCK = 1;
  static final int ACL_EVENT_SYNC = 1;
  static final int ACL_EVENT_TIME_LINE = 8;

  // A complete stream and a complete event have opposite values.
  static final int ACL_STREAM_STATUS_COMPLETE = 0;
  static final int ACL_EVENT_RECORDED_STATUS_COMPLETE = 1;

  static final int ACL_MEM_MALLOC_HUGE_FIRST = 0;
  static final int ACL_HOST_REGISTER_MAPPED = 0;
  static final int ACL_MEM_LOCATION_TYPE_DEVICE = 1;
  static final int ACL_MEM_LOCATION_TYPE_MANAGED = 3;
  static final int ACL_MEMCPY_HOST_TO_DEVICE = 1;
  static final int ACL_MEMCPY_DEVICE_TO_HOST = 2;
  static final int ACL_MEMCPY_DEVICE_TO_DEVICE = 3;

  static final int ACL_RT_BINARY_LOAD_OPT_MAGIC = 2;
  static final int ACL_RT_BINARY_MAGIC_ELF_AICORE = 0x4355_4245;
  static final int ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE = 0x4141_5246;
  static final int ACL_RT_BINARY_MAGIC_ELF_CUBE_CORE = 0x4149_4343;
  static final int ACL_FUNC_ATTR_KERNEL_TYPE = 1;
  static final int ACL_KERNEL_TYPE_AICORE = 0;

  static final int ACL_MODEL_RI_CAPTURE_MODE_RELAXED = 2;

  private AclConstants() {}
}
