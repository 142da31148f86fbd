// The virtual libacl_rt: errors, devices and contexts.
#include <string.h>

#include "virtual_acl.h"

enum { ALREADY_INITIALIZED = 100002, STREAMS = 512, TOTAL_MEMORY_ATTRIBUTE = 301 };

const int vendor_code[STATUS_COUNT] = {
    [OK] = 0,
    [NOT_READY] = 107006,
    [NOT_INITIALIZED] = 100001,
    [NO_DEVICE] = 107001,
    [BAD_DEVICE] = 107001,
    [NO_CONTEXT] = 107002,
    [OTHER_CONTEXT] = 107003,
    [BAD_HANDLE] = 107017,
    [BAD_VALUE] = 107000,
    [BAD_IMAGE] = 107000,
    [MISALIGNED] = 107008,
    [NOT_FOUND] = 507027,
    [UNSUPPORTED] = 207000,
    [NO_MEMORY] = 207001,
    [NO_STREAM] = 207008,
    [NO_EVENT] = 207007,
    [ALREADY_PINNED] = 107000,
    [NOT_PINNED] = 107000,
    [FORBIDDEN] = 207006,
    [CAPTURING] = 107027,
    [CAPTURE_INVALIDATED] = 107027,
    [OUTSIDE_CAPTURE] = 107027,
    [UNJOINED] = 107025,
    [DEVICE_LOST] = 507015,
    [INJECTED_FAULT] = 507000,
};

static Status set_device(int index) {
  if (visible_devices < 0) return report_misuse(NOT_INITIALIZED, "before aclInit");
  TRY(retain_device(index));
  return set_current(&devices[index]);
}

static Status get_context(Device **context) {
  *context = current_device;
  return current_device && current_device->references ? OK : NO_CONTEXT;
}

static Status set_context(Device *context) {
  TRY(set_current(context));
  return context && context->references
             ? OK
             : report_misuse(NO_CONTEXT, "that context's device was reset");
}

static Status get_device_info(uint32_t index, int attribute, int64_t *value) {
  if (visible_devices < 0) return report_misuse(NOT_INITIALIZED, "before aclInit");
  if (index >= (uint32_t)visible_devices) return BAD_DEVICE;
  if (attribute != TOTAL_MEMORY_ATTRIBUTE || feature_disabled("device info")) return BAD_VALUE;
  *value = (int64_t)device_capacity();
  return OK;
}

ACL aclInit(const char *configuration) {
  if (visible_devices >= 0) return ALREADY_INITIALIZED;
  API(NEVER_FAULTS,
      configuration ? BAD_VALUE : initialize_devices("ASCEND_RT_VISIBLE_DEVICES", true));
}

EXPORT const char *aclGetRecentErrMsg(void) {
  static __thread char taken[sizeof last_message];
  strcpy(taken, last_message);
  last_message[0] = 0;
  return taken[0] ? taken : NULL;
}

EXPORT const char *aclrtGetSocName(void) { return "Virtual Ascend device"; }

ACL aclrtGetDeviceCount(uint32_t *count) {
  API(NEVER_FAULTS,
      visible_devices < 0 ? NOT_INITIALIZED : (*count = (uint32_t)visible_devices, OK));
}

ACL aclrtGetDeviceInfo(uint32_t index, int attribute, int64_t *value) {
  API(NEVER_FAULTS, get_device_info(index, attribute, value));
}

ACL aclrtSetDevice(int32_t index) { API(0, set_device(index)); }

ACL aclrtResetDevice(int32_t index) { API(ALWAYS_RUNS, release_device(index)); }

ACL aclrtGetCurrentContext(Device **context) {
  API(NEVER_FAULTS | ALLOWED_IN_CALLBACK, get_context(context));
}

ACL aclrtSetCurrentContext(Device *context) {
  API(NEVER_FAULTS | ALLOWED_IN_CALLBACK, set_context(context));
}

ACL aclrtGetStreamAvailableNum(uint32_t *count) { API(NEEDS_CONTEXT, (*count = STREAMS, OK)); }
