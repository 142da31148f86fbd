// Queues, wait lists, markers, barriers and user events.
#include "fixture.h"

#include <unistd.h>

CASE(wait_list) {
  cl_event made = put(a, x, NO_LIST);
  copy(b, x, y, fixed, fixed ? &made : NULL);  // error[race]
}

CASE(two_readers) {
  copy(a, x, y, NO_LIST);
  copy(b, x, fixed ? z : y, NO_LIST);  // error[race]
}

CASE(write_after_read) {
  cl_event read = copy(a, x, y, NO_LIST);
  put(b, x, fixed, fixed ? &read : NULL);  // error[race]
}

CASE(flush_is_no_finish) {
  put(a, x, NO_LIST);
  OK(fixed ? clFinish(a) : clFlush(a));
  copy(b, x, y, NO_LIST);  // error[race]
}

CASE(out_of_order) {
  cl_command_queue queue = fixed ? a : unordered;
  put(queue, x, NO_LIST);
  copy(queue, x, y, NO_LIST);  // error[race]
}

CASE(marker_is_no_barrier) {
  put(unordered, x, NO_LIST);
  OK((fixed ? clEnqueueBarrierWithWaitList : clEnqueueMarkerWithWaitList)(unordered, NO_LIST,
                                                                          NULL));
  copy(unordered, x, y, NO_LIST);  // error[race]
}

CASE(marker_with_a_list) {
  cl_event *mark = event_slot();
  put(unordered, x, NO_LIST);
  cl_event unrelated = put(unordered, z, NO_LIST);
  OK(clEnqueueMarkerWithWaitList(unordered, !fixed, fixed ? NULL : &unrelated, mark));
  copy(b, x, y, 1, mark);  // error[race]
}

CASE(barrier_with_a_list) {
  cl_event made = put(unordered, x, NO_LIST);
  cl_event unrelated = put(unordered, z, NO_LIST);
  OK(clEnqueueBarrierWithWaitList(unordered, 1, fixed ? &made : &unrelated, NULL));
  copy(unordered, x, y, NO_LIST);  // error[race]
}

CASE(old_marker_and_barrier) {
  cl_event *mark = event_slot();
  put(a, x, NO_LIST);
  OK(clEnqueueMarker(a, mark));
  OK(clEnqueueBarrierWithWaitList(unordered, 1, mark, NULL));
  copy(unordered, x, y, NO_LIST);
  if (fixed) OK(clEnqueueBarrier(unordered));
  copy(unordered, y, z, NO_LIST);  // error[race]
}

CASE(user_event_set_after_a_finish) {
  cl_event go = user_event();
  copy(b, x, y, LIST(go));  // error[race]
  put(a, x, NO_LIST);
  if (fixed) OK(clFinish(a));
  OK(clSetUserEventStatus(go, CL_COMPLETE));
}

CASE(behind_a_user_event_in_order) {
  cl_event go = user_event();
  put(fixed ? b : unordered, z, LIST(go));
  copy(b, x, y, NO_LIST);
  put(a, x, NO_LIST);  // error[race]
  OK(clFinish(a));
  OK(clSetUserEventStatus(go, CL_COMPLETE));
}

CASE(deferred_marker_covers_no_later_command) {
  cl_event go = user_event();
  cl_event *mark = event_slot();
  put(unordered, z, LIST(go));
  if (fixed) put(unordered, x, NO_LIST);
  OK(clEnqueueMarkerWithWaitList(unordered, NO_LIST, mark));
  if (!fixed) put(unordered, x, NO_LIST);
  copy(b, x, y, 1, mark);  // error[race]
  OK(clSetUserEventStatus(go, CL_COMPLETE));
}

CASE(deferred_command_waits_for_no_later_barrier) {
  cl_event go = user_event();
  cl_event made = put(a, x, NO_LIST);
  if (fixed) OK(clEnqueueBarrierWithWaitList(unordered, LIST(made), NULL));
  copy(unordered, x, y, LIST(go));  // error[race]
  if (!fixed) OK(clEnqueueBarrierWithWaitList(unordered, LIST(made), NULL));
  OK(clSetUserEventStatus(go, CL_COMPLETE));
}

CASE(bare_user_event_never_set) {
  open_device();
  cl_event go = user_event();
  put(a, x, LIST(go));  // warning[not-modelled]
  if (fixed) OK(clSetUserEventStatus(go, CL_COMPLETE));
  if (fixed) close_device();
  print_ended();
  _exit(0);
}

CASE(rejected_call_does_nothing) {
  put(a, x, NO_LIST);
  size_t offset = fixed ? BYTES : 0;
  cl_int status = clEnqueueCopyBuffer(b, x, y, offset, 0, BYTES, NO_LIST, NULL);  // error[race]
  require(status == (fixed ? CL_INVALID_VALUE : CL_SUCCESS), "the status is passed on");
  require(clEnqueueCopyBuffer(b, x, y, 0, 0, 4, 1, NULL, NULL) == CL_INVALID_EVENT_WAIT_LIST,
          "a missing list is rejected");
  require(clEnqueueReadBuffer(b, NULL, CL_TRUE, 0, 4, host, NO_LIST, NULL) == CL_INVALID_MEM_OBJECT,
          "a missing buffer is rejected");
}
