// The library's connection to Weir under `weir shake`. It keeps the names of hooks/common apart
// from those of the device model.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// `DeviceRecordDecoder.java` has the same list, with the fields of each.
typedef enum { ENQUEUED, HOST_WAIT, TRACE_EVENT, SCOPE_END, SNAPSHOT, DRAIN } Message;

// Returns whether this process is being shaken. It connects only at the first message.
bool start_link(void);
// `text` is one more field, unless it is NULL.
void send_message(Message message, const uint64_t *fields, size_t count, const char *text);
void send_finished(uint64_t serial);
// Asks Weir to open a closed gate once it has nothing more to start.
void send_pause(void *gate, uint64_t polled_serial);
// Returns false if Weir is gone. Otherwise another thread calls `open` when Weir says so, or goes
// away. It opens one gate at a time, in Weir's order.
bool close_gate(void *gate, void (*open)(void *gate));
