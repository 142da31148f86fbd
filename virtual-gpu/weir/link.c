// Carries the device's messages to Weir, and its gates back, through the code of hooks/common.
#include "../../hooks/common/hook.h"

#include <stdlib.h>

#include "link.h"

const struct hook hook = {
    .api = "a virtual GPU's",
    .source = "weir-virtual-gpu",
    .variable_prefix = "WEIR_VIRTUAL_GPU_",
};

// This link makes no trace, so it needs neither call stacks nor the way in which the process ends.
bool start_link(void) {
  if (!getenv("WEIR_TRACE_SOCKET") || !hook_setting("HOLD")) return false;
  ring_start();
  gates_start();
  return true;
}

void send_message(Message message, const uint64_t *fields, size_t count, const char *text) {
  struct record record;
  record_begin(&record, CALL);
  record_word(&record, message);
  for (size_t i = 0; i < count; i++) record_word(&record, fields[i]);
  if (text) record_text(&record, text);
  record_publish(&record);
}

void send_finished(uint64_t serial) { record_publish_pair(FINISHED, serial, 0); }

void send_pause(void *gate, uint64_t polled_serial) {
  record_publish_pair(PAUSE, (word)gate, polled_serial);
}

static void *use_as_gate(void *handle) { return handle; }

bool close_gate(void *gate, void (*open)(void *gate)) {
  return gate_close(use_as_gate, gate, open) != NULL;
}
