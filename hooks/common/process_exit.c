// Distinguishes a process that exits from one that is killed. `exit` runs a destructor, but `_exit`
// and `exec` run nothing. So their imports are redirected, and each call is recorded and forwarded.
#include "hook.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((destructor)) static void on_unload(void) { ring_set_exit_state(EXITED); }

static void on_quick_exit(void) { ring_set_exit_state(EXITED_WITHOUT_CLEANUP); }

static void on_immediate_exit(int status) {
  ring_set_exit_state(EXITED_WITHOUT_CLEANUP);
  _exit(status);
}

// An exec returns only if it has failed.
#define EXEC(call)                               \
  __extension__({                                \
    ring_set_exit_state(EXITED_WITHOUT_CLEANUP); \
    int result = call;                           \
    ring_set_exit_state(NOT_EXITED);             \
    result;                                      \
  })

typedef char *const *strings;

static int on_execv(const char *file, strings words) { return EXEC(execv(file, words)); }

static int on_execvp(const char *file, strings words) { return EXEC(execvp(file, words)); }

static int on_execve(const char *file, strings words, strings variables) {
  return EXEC(execve(file, words, variables));
}

static int on_execvpe(const char *file, strings words, strings variables) {
  return EXEC(execvpe(file, words, variables));
}

static int on_fexecve(int file, strings words, strings variables) {
  return EXEC(fexecve(file, words, variables));
}

// The letter is the one that follows `execl` in the function's name.
static int exec_list(char letter, const char *file, char *first, va_list rest) {
  size_t count = 1;
  va_list counting;
  va_copy(counting, rest);
  for (char *each = first; each != NULL; each = va_arg(counting, char *)) count++;
  va_end(counting);
  char *words[count];
  words[0] = first;
  for (size_t i = 1; i < count; i++) words[i] = va_arg(rest, char *);
  if (letter == 'e') return on_execve(file, words, va_arg(rest, strings));
  return letter == 'p' ? on_execvp(file, words) : on_execv(file, words);
}

#define DEFINE_LIST_FORM(name, letter)                  \
  static int name(const char *file, char *first, ...) { \
    va_list rest;                                       \
    va_start(rest, first);                              \
    int result = exec_list(letter, file, first, rest);  \
    va_end(rest);                                       \
    return result;                                      \
  }

DEFINE_LIST_FORM(on_execl, '\0')
DEFINE_LIST_FORM(on_execle, 'e')
DEFINE_LIST_FORM(on_execlp, 'p')

static void *replacement_of(const char *name) {
  static const struct {
    const char *name;
    void *function;
  } replacements[] = {
      {"_exit", on_immediate_exit}, {"_Exit", on_immediate_exit}, {"execv", on_execv},
      {"execvp", on_execvp},        {"execve", on_execve},        {"execvpe", on_execvpe},
      {"fexecve", on_fexecve},      {"execl", on_execl},          {"execle", on_execle},
      {"execlp", on_execlp},
  };
  for (size_t i = 0; i < sizeof replacements / sizeof *replacements; i++) {
    if (name[0] == replacements[i].name[0] && strcmp(name, replacements[i].name) == 0) {
      return replacements[i].function;
    }
  }
  return NULL;
}

void process_exit_start(void) {
  at_quick_exit(on_quick_exit);
  imports_redirect("", replacement_of);
}
