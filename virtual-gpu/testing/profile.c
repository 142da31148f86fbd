// The strict build's devices. It runs under no Weir and in no interpreter.
#include "testing.h"

const bool strict = true;

int installed_devices(void) { return 2; }

size_t device_capacity(void) { return (size_t)8 << 30; }

size_t pinned_capacity(void) { return device_capacity(); }

void notify_weir(const char *kind, const char *subject) { (void)kind, (void)subject; }

bool skip_transfer(void) { return false; }

void *release_interpreter(void) { return NULL; }

void reacquire_interpreter(void *state) { (void)state; }
