// What the files of the Ascend stand-in share. No header of CANN's is used: the numbers and the
// signatures are those that its reference gives, with handles as this device's own pointers.
#pragma once

#include "../device/device.h"

#define ACL EXPORT int

extern const int code_of[OUTCOMES];

// What a kernel must be given for registered host memory, in place of its address.
#define MAPPED ((uintptr_t)1 << 62)
