// Tells the user of what the virtual device could not do.
#include <stdio.h>

#include "../device/profile.h"

void notify_weir(const char *kind, const char *subject) {
  fprintf(stderr, "weir: %s: %s\n", kind, subject);
}
