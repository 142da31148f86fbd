// Records one call as its signature says, and forwards it to the next layer.
#include "layer.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef word any_function(word, word, word, word, word, word, word, word, word, word, word, word,
                          word, word, word, word);

static _Atomic word last_call_id;

word *call_argument(struct call *call, char letter) {
  const char *found = strchr(call->interceptor->parameters, letter);
  return found == NULL ? NULL : &call->arguments[found - call->interceptor->parameters];
}

word call_forward(struct call *call) {
  const word *a = call->arguments;
  *call->errno_at = call->error;
  call->result = ((any_function *)call->interceptor->target)(a[0], a[1], a[2], a[3], a[4], a[5],
                                                             a[6], a[7], a[8], a[9], a[10], a[11],
                                                             a[12], a[13], a[14], a[15]);
  call->error = *call->errno_at;
  return call->result;
}

bool call_succeeded(const struct call *call) {
  return call->interceptor->result == 's' ? (cl_int)call->result == CL_SUCCESS : call->result != 0;
}

static void record_list(struct record *record, char letter, const void *list, size_t count) {
  record_word(record, count);
  for (size_t i = 0; i < count; i++) {
    word item;
    if (letter == 'T') {
      record_text(record, ((const char *const *)list)[i]);
    } else if (letter == 'l') {
      record_word(record, ((const cl_uint *)list)[i]);
    } else {
      // A kernel's argument need not be aligned.
      memcpy(&item, (const char *)list + i * sizeof item, sizeof item);
      record_word(record, item);
    }
  }
}

// The driver rejects a null pointer that it needs, so it is enough not to dereference one here.
static void record_arguments(struct record *record, const struct call *call) {
  size_t count = 0;
  for (size_t i = 0; call->interceptor->parameters[i] != '\0'; i++) {
    char letter = call->interceptor->parameters[i];
    word value = call->arguments[i];
    const void *pointer = (const void *)value;
    switch (letter) {
      case 'n':
        count = (cl_uint)value;
        break;
      case 'z':
        count = value / sizeof(word);
        break;
      case 'i':
        record_word(record, (word)(cl_int)value);
        break;
      case '3':
        for (int axis = 0; axis < 3; axis++) {
          record_word(record, pointer == NULL ? 0 : ((const size_t *)pointer)[axis]);
        }
        break;
      case 'D':
        record_word(record, ((const cl_image_desc *)pointer)->image_row_pitch);
        record_word(record, ((const cl_image_desc *)pointer)->image_slice_pitch);
        break;
      case 't':
        record_text(record, pointer);
        break;
      case 'L':
      case 'W':
      case 'l':
      case 'T':
        record_list(record, letter, pointer, pointer == NULL ? 0 : count);
        break;
      case 'w':
      case 'H':
      case 'Q':
      case 'M':
      case 'P':
      case 'K':
      case 'V':
        record_word(record, value);
        break;
      default:
        break;
    }
  }
}

static void begin_call_record(struct record *record, const struct interceptor *interceptor) {
  record_begin(record, CALL);
  record_word(record, interceptor->id);
  call_stack_record(record, interceptor->wants_call_stack);
}

static void finish_call_record(struct record *record, const struct call *call) {
  const struct function *function = call->interceptor->function;
  if (function->record_details == NULL || function->record_details(record, call)) {
    record_publish(record);
  } else {
    record_discard(record);
  }
}

static bool is_poll(const struct call *call) {
  const struct function *function = call->interceptor->function;
  cl_uint asked = (cl_uint)call->arguments[1];
  return (function->record_details == is_completed_status &&
          asked == CL_EVENT_COMMAND_EXECUTION_STATUS) ||
         function->record_details == is_completed_profile;
}

static word record_after(struct call *call) {
  if (is_poll(call)) gate_pause((cl_event)call->arguments[0]);
  call_forward(call);
  if (call_succeeded(call)) {
    struct record record;
    begin_call_record(&record, call->interceptor);
    record_arguments(&record, call);
    const word *point = call_argument(call, 'S');
    if (point != NULL) record_list(&record, 'l', (const void *)*point, *point != 0);
    if (call->interceptor->result == 'h') record_word(&record, call->result);
    finish_call_record(&record, call);
  }
  if (is_poll(call)) gate_pause(NULL);
  return call->result;
}

static word record_before(struct call *call) {
  struct record record;
  begin_call_record(&record, call->interceptor);
  record_arguments(&record, call);
  finish_call_record(&record, call);
  call_forward(call);
  if (call->interceptor->function->entry == offsetof(cl_icd_dispatch, clSetUserEventStatus))
    gate_pause(NULL);
  return call->result;
}

bool call_blocks(struct call *call) {
  const word *blocking = call_argument(call, 'B');
  return blocking != NULL && (cl_bool)*blocking;
}

void call_record_entry(struct record *record, struct call *call, cl_event gate) {
  record_word(record, call->id);
  record_word(record, (word)gate);
  record_word(record, call_blocks(call));
  record_arguments(record, call);
  record_publish(record);
}

void call_record_return(struct call *call) {
  bool succeeded = call_succeeded(call);
  const word *event = call_argument(call, 'E');
  struct record record;
  record_begin(&record, RETURN);
  record_word(&record, call->id);
  record_word(&record, call->interceptor->result == 's' ? (word)(cl_int)call->result : !succeeded);
  record_word(&record, call->result);
  record_word(&record, succeeded && event != NULL && *event != 0 ? *(const word *)*event : 0);
  record_word(&record, call->binding_keeps_event);
  record_publish(&record);
}

static word record_around(struct call *call) {
  struct record record;
  begin_call_record(&record, call->interceptor);
  call->id = atomic_fetch_add_explicit(&last_call_id, 1, memory_order_relaxed) + 1;
  jocl_note_command(call);
  void *callback = callback_wrap(call);
  if (call->interceptor->function->timing == COMMAND && gates_are_on()) {
    gating_enqueue(call, &record);
  } else {
    call_record_entry(&record, call, NULL);
    call_forward(call);
    call_record_return(call);
  }
  if (call_blocks(call)) record_publish_pair(UNBLOCKED, call->id, call_succeeded(call));
  if (!call_succeeded(call)) free(callback);
  gate_pause(NULL);
  return call->result;
}

static word dispatch(struct call *call) {
  if (opt_out_covers(call)) return call_forward(call);
  if (jocl_is_cleaning_up(call)) return jocl_forward_cleanup(call);
  switch (call->interceptor->function->timing) {
    case AFTER:
      return record_after(call);
    case BEFORE:
      return record_before(call);
    default:
      return record_around(call);
  }
}

word call_intercept(const struct interceptor *interceptor, word first, va_list rest) {
  // Clearing more at once is compiled to a string instruction, which is slow to start.
  struct call call;
  call.interceptor = interceptor;
  call.id = call.result = 0;
  call.errno_at = &errno;
  call.error = errno;
  memset(call.arguments, 0, sizeof call.arguments / 2);
  memset(&call.arguments[MAX_ARGUMENTS / 2], 0, sizeof call.arguments / 2);
  call.arguments[0] = first;
  for (size_t i = 1; interceptor->parameters[i] != '\0'; i++)
    call.arguments[i] = va_arg(rest, word);
  word result = dispatch(&call);
  *call.errno_at = call.error;
  return result;
}
