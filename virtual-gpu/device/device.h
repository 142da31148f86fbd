// The device model under every vendor's API: devices, memory, streams, events and graphs.
//
// Unless its comment says otherwise, a function must be called between enter_call and leave_call,
// which hold the global lock. A function that waits releases the lock meanwhile.
#pragma once

#include "allocation.h"
#include "command.h"
#include "context.h"
#include "executor.h"
#include "graph.h"
#include "object.h"
#include "status.h"
#include "stream.h"
