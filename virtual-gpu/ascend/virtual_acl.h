// Declarations shared by the files of the virtual libacl_rt. It uses no CANN header: the numbers
// and signatures come from CANN's reference, and handles are pointers to the model's objects.
#pragma once

#include "../testing/testing.h"

#define ACL EXPORT int

extern const int vendor_code[STATUS_COUNT];

// Set in the device's address for registered host memory, so a kernel cannot use the host's.
#define MAPPED ((uintptr_t)1 << 62)
