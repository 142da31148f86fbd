// What a command refers to, and what it does when it runs.
#include <stdlib.h>
#include <string.h>

#include "profile.h"

enum { PADDING_FILL = 0xEE };

static Task *released_tasks;

Timepoint *new_timepoint(void) { return retain_timepoint(calloc(1, sizeof(Timepoint))); }

Timepoint *retain_timepoint(Timepoint *point) {
  if (point) point->references++;
  return point;
}

void release_timepoint(Timepoint *point) {
  if (point && --point->references == 0) free(point);
}

void release_task(Task *task) {
  if (task && --task->references == 0) {
    task->next_released = released_tasks;
    released_tasks = task;
  }
}

void destroy_released_tasks(void) {
  while (released_tasks) {
    Task *task = released_tasks;
    released_tasks = task->next_released;
    pthread_mutex_unlock(&global_lock);
    task->destroy(task);
    pthread_mutex_lock(&global_lock);
  }
}

void retain_operands(const Command *command) {
  retain_timepoint(command->point);
  if (command->task) command->task->references++;
}

void release_operands(const Command *command) {
  release_timepoint(command->point);
  release_task(command->task);
}

Status resolve_allocations(Command *command) {
  const VirtualKernel *kernel = command->module ? command->module->kernel : NULL;
  for (size_t i = 0; kernel && i < kernel->count; i++) {
    void *pointer = NULL;
    if (kernel->parameters[i].is_pointer) {
      memcpy(&pointer, command->launch.arguments + kernel->parameters[i].offset, sizeof pointer);
    }
    if (pointer && !(command->allocations[i] = find_allocation(pointer, 0))) {
      return report_misuse(BAD_VALUE, "an argument points to no allocation");
    }
  }
  if (command->bytes &&
      (!(command->allocations[0] = find_allocation(command->to, command->bytes)) ||
       (command->from &&
        !(command->allocations[1] = find_allocation(command->from, command->bytes))))) {
    return report_misuse(BAD_VALUE, "those bytes are not within one allocation");
  }
  return OK;
}

static void write_padding(void *buffer, size_t bytes) {
  size_t span = (bytes + 31) / 32 * 32 + 32;
  pthread_mutex_lock(&global_lock);
  if ((uintptr_t)buffer % 64) {
    report_misuse(OK, "that buffer does not start on a 64-byte boundary");
  } else if (!find_allocation(buffer, span)) {
    report_misuse(OK, "that buffer lacks its padding");
  } else {
    memset((char *)buffer + bytes, PADDING_FILL, span - bytes);
  }
  pthread_mutex_unlock(&global_lock);
}

static void fill(const Command *command) {
  if (command->width == 1) {
    memset(command->to, (int)command->value, command->bytes);
    return;
  }
  for (size_t at = 0; at < command->bytes; at += command->width) {
    memcpy(command->to + at, &command->value, command->width);
  }
}

Outcome execute(Command *command) {
  switch (command->type) {
    case COPY:
      memmove(command->to, command->from, command->bytes);
      return FINISHED;
    case SET:
      fill(command);
      return FINISHED;
    case TASK:
      return command->task->run(command->task) ? FINISHED : UNFINISHED;
    default: {
      const VirtualKernel *kernel = command->module->kernel;
      command->launch.write_padding = write_padding;
      return kernel->run(kernel, &command->launch) ? TRAPPED : FINISHED;
    }
  }
}
