// Starts the parts that all native hooks share, and reads the settings that Weir gives them.
#include "hook.h"

#include <stdio.h>
#include <stdlib.h>

void hook_start(void) {
  ring_start();
  process_exit_start();
  call_stack_start();
  gates_start();
}

const char *hook_setting(const char *name) {
  char variable[64];
  snprintf(variable, sizeof variable, "%s%s", hook.variable_prefix, name);
  return getenv(variable);
}
