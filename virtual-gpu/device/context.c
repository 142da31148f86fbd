// Devices and their contexts, and the checks at the start and end of every API call.
#include <stdlib.h>
#include <string.h>

#include "profile.h"

pthread_mutex_t global_lock = PTHREAD_MUTEX_INITIALIZER;
Device devices[MAX_DEVICES];
bool assertion_failed;
int visible_devices = -1;
int installed_index[MAX_DEVICES];
int connections;
__thread Device *current_device;
__thread bool in_callback;
__thread char last_message[256];
__thread const char *current_call = "a kernel";

Status enter_call(const char *call, int flags) {
  pthread_mutex_lock(&global_lock);
  current_call = call;
  int ordinal = count_call(call);
  if (in_callback && !(flags & ALLOWED_IN_CALLBACK))
    return report_misuse(FORBIDDEN, "in a callback");
  if (flags & NEEDS_CONTEXT) {
    if (visible_devices < 0)
      return report_misuse(NOT_INITIALIZED, "before the library is initialized");
    if (!current_device || !current_device->references)
      return report_misuse(NO_CONTEXT, "no context is current");
  }
  if (flags & NEVER_FAULTS) return OK;
  if (inject_fault(call, ordinal, flags & NEEDS_CONTEXT ? current_device : NULL))
    return INJECTED_FAULT;
  return (flags & NEEDS_CONTEXT) && current_device->lost ? DEVICE_LOST : OK;
}

Status leave_call(Status status) {
  finish_call();
  if (status == INJECTED_FAULT || (status == DEVICE_LOST && injected_faults())) {
    strcpy(last_message, "injected fault");
  } else if (status == DEVICE_LOST && assertion_failed) {
    status = ASSERTION_FAILED;
  } else if (status == DEVICE_LOST) {
    strcpy(last_message, "a kernel trapped");
  }
  pthread_mutex_unlock(&global_lock);
  return status;
}

// As in the vendors' libraries, the list ends before its first entry that names no device.
Status initialize_devices(const char *visible_list, bool ascending) {
  const char *rest = getenv(visible_list);
  int count = 0;
  for (; !rest && count < installed_devices(); count++) installed_index[count] = count;
  for (char *end; rest; rest = *end == ',' ? end + 1 : NULL) {
    long index = strtol(rest, &end, 10);
    if (end == rest || index < 0 || index >= installed_devices()) break;
    for (int i = 0; i < count; i++) {
      if (installed_index[i] == index || (ascending && installed_index[i] > index))
        return NO_DEVICE;
    }
    installed_index[count++] = (int)index;
  }
  if (count == 0) return NO_DEVICE;
  visible_devices = count;
  return OK;
}

Status retain_device(int index) {
  if (index < 0 || index >= visible_devices) return BAD_DEVICE;
  devices[index].references++;
  return OK;
}

Status release_device(int index) {
  if (index < 0 || index >= MAX_DEVICES || !devices[index].references) {
    return report_misuse(NO_CONTEXT, "that device is not retained");
  }
  if (--devices[index].references == 0 && strict) devices[index] = (Device){0};
  return OK;
}

Status set_current(Device *device) {
  if (device && (uintptr_t)device - (uintptr_t)devices >= sizeof devices) {
    return report_misuse(BAD_HANDLE, "that is not a context");
  }
  current_device = device;
  return OK;
}
