// A user's own layer, which says when it is called and changes nothing.
#include "cases/layer_entry.h"

#include <stdio.h>

static cl_int CL_API_CALL finish(cl_command_queue queue) {
  puts("the other layer sees clFinish");
  return next_layer->clFinish(queue);
}

static void fill_table(void) { table.clFinish = finish; }
