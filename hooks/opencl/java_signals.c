// Keeps the layer's safepoints from killing the JVM. Compiled Java code reaches a safepoint through
// a SIGSEGV, and a driver that uses LLVM, as PoCL does, replaces the JVM's handlers with one-shot
// ones. Those put the JVM's back at the first signal, but a second thread that faults meanwhile
// finds no handler at all. So they are put back before the layer causes a safepoint.
#include "java.h"

#include <signal.h>

enum { STANDARD_SIGNALS = 32 };

static struct sigaction saved[STANDARD_SIGNALS];

static bool is_one_shot(const struct sigaction *action) {
  return (unsigned)action->sa_flags & SA_RESETHAND;
}

static bool has_become_one_shot(int signal) {
  struct sigaction now;
  return sigaction(signal, NULL, &now) == 0 && is_one_shot(&now) && !is_one_shot(&saved[signal]);
}

void java_signals_save(void) {
  for (int signal = 1; signal < STANDARD_SIGNALS; signal++) sigaction(signal, NULL, &saved[signal]);
}

void java_signals_restore(void) {
  if (!has_become_one_shot(SIGSEGV)) return;
  for (int signal = 1; signal < STANDARD_SIGNALS; signal++) {
    if (has_become_one_shot(signal)) sigaction(signal, &saved[signal], NULL);
  }
}
