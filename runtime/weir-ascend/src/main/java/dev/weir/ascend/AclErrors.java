package dev.weir.ascend;

import java.util.HashMap;
import java.util.Map;

/**
 * The names of the error codes that Weir's calls can return. ACL has no function that names them.
 */
final class AclErrors {
  static final Map<Integer, String> NAMES = new HashMap<>();

  static {
    addRange("", 100_000, "INVALID_PARAM UNINITIALIZE REPEAT_INITIALIZE");
    addRange("", 100_037, "REPEAT_FINALIZE");
    addRange("", 200_000, "BAD_ALLOC API_NOT_SUPPORT INVALID_DEVICE MEMORY_ADDRESS_UNALIGNED");
    addRange("", 200_004, "RESOURCE_NOT_MATCH INVALID_RESOURCE_HANDLE FEATURE_UNSUPPORTED");
    addRange("", 500_000, "INTERNAL_ERROR FAILURE GE_FAILURE RT_FAILURE DRV_FAILURE");
    addRange(
        "RT_", 107_000, "PARAM_INVALID INVALID_DEVICEID CONTEXT_NULL STREAM_CONTEXT MODEL_CONTEXT");
    addRange("RT_", 107_005, "STREAM_MODEL EVENT_TIMESTAMP_INVALID EVENT_TIMESTAMP_REVERSAL");
    addRange(
        "RT_", 107_008, "ADDR_UNALIGNED FILE_OPEN FILE_WRITE STREAM_SUBSCRIBE THREAD_SUBSCRIBE");
    addRange(
        "RT_", 107_015, "STREAM_NO_CB_REG INVALID_MEMORY_TYPE INVALID_HANDLE INVALID_MALLOC_TYPE");
    addRange("RT_", 107_019, "WAIT_TIMEOUT TASK_TIMEOUT SYSPARAMOPT_NOT_SET DEVICE_TASK_ABORT");
    addRange("RT_", 107_023, "STREAM_ABORT CAPTURE_DEPENDENCY STREAM_UNJOINED MODEL_CAPTURED");
    addRange("RT_", 107_027, "STREAM_CAPTURED EVENT_CAPTURED STREAM_NOT_CAPTURED");
    addRange("RT_", 107_030, "CAPTURE_MODE_NOT_SUPPORT STREAM_CAPTURE_IMPLICIT");
    addRange("RT_", 107_035, "TASK_ABORT_STOP STREAM_CAPTURE_UNMATCHED MODEL_RUNNING");
    addRange("RT_", 107_042, "SYMBOL_NOT_FOUND INVALID_SYMBOL INVALID_DEVICE_FUNCTION");
    addRange("RT_", 207_000, "FEATURE_NOT_SUPPORT MEMORY_ALLOCATION MEMORY_FREE AICORE_OVER_FLOW");
    addRange("RT_", 207_004, "NO_DEVICE RESOURCE_ALLOC_FAIL NO_PERMISSION NO_EVENT_RESOURCE");
    addRange("RT_", 207_008, "NO_STREAM_RESOURCE NO_NOTIFY_RESOURCE NO_MODEL_RESOURCE");
    addRange("RT_", 207_016, "AIVEC_OVER_FLOW OVER_FLOW DEVICE_OOM");
    addRange("RT_", 507_000, "INTERNAL_ERROR TS_ERROR STREAM_TASK_FULL");
    addRange(
        "RT_", 507_007, "CONTEXT_RELEASE_ERROR SOC_VERSION TASK_TYPE_NOT_SUPPORT LOST_HEARTBEAT");
    addRange(
        "RT_", 507_011, "MODEL_EXECUTE REPORT_TIMEOUT SYS_DMA AICORE_TIMEOUT AICORE_EXCEPTION");
    addRange("RT_", 507_016, "AICORE_TRAP_EXCEPTION AICPU_TIMEOUT AICPU_EXCEPTION");
    addRange("RT_", 507_027, "KERNEL_LOOKUP KERNEL_DUPLICATE");
    addRange("RT_", 507_033, "DEV_SETUP_ERROR VECTOR_CORE_TIMEOUT VECTOR_CORE_EXCEPTION");
    addRange("RT_", 507_036, "VECTOR_CORE_TRAP_EXCEPTION");
    addRange("RT_", 507_042, "AICORE_TRAP_READ_OVERFLOW AICORE_TRAP_WRITE_OVERFLOW");
    addRange("RT_", 507_044, "VECTOR_CORE_TRAP_READ_OVERFLOW VECTOR_CORE_TRAP_WRITE_OVERFLOW");
    addRange("RT_", 507_053, "DEVICE_MEM_ERROR HBM_MULTI_BIT_ECC_ERROR SUSPECT_DEVICE_MEM_ERROR");
    addRange("RT_", 507_899, "DRV_INTERNAL_ERROR");
    addRange("RT_", 507_903, "STREAM_CAPTURE_INVALIDATED");
  }

  private AclErrors() {}

  static String name(int code) {
    return NAMES.containsKey(code) ? NAMES.get(code) + " (" + code + ")" : "code " + code;
  }

  /** Whether the code means that this product does not support the call. */
  static boolean isUnsupported(int code) {
    return code == AclConstants.ACL_ERROR_RT_FEATURE_NOT_SUPPORT
        || code == AclConstants.ACL_ERROR_API_NOT_SUPPORT
        || code == AclConstants.ACL_ERROR_FEATURE_UNSUPPORTED;
  }

  /** Whether the code means that an argument is invalid. */
  static boolean isInvalid(int code) {
    return code == AclConstants.ACL_ERROR_RT_PARAM_INVALID
        || code == AclConstants.ACL_ERROR_INVALID_PARAM;
  }

  private static void addRange(String family, int first, String names) {
    String[] each = names.split(" ", -1);
    for (int i = 0; i < each.length; i++) {
      NAMES.put(first + i, "ACL_ERROR_" + family + each[i]);
    }
  }
}
