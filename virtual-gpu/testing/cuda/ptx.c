// Interprets just enough PTX to show that a driver passes it on intact: no branches, and one axis.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ptx.h"

enum { MAX_NAMES = 64, NAME_BYTES = 48 };

typedef struct {
  int count;
  char names[MAX_NAMES][NAME_BYTES];
  uint64_t values[MAX_NAMES];
} Registers;

static uint64_t *register_named(Registers *registers, const char *name) {
  int i = 0;
  while (i < registers->count && strcmp(registers->names[i], name)) i++;
  if (i == registers->count) strcpy(registers->names[registers->count++], name);
  return &registers->values[i];
}

// Returns whether the instruction is known. Without with_memory, it does not load or store.
static bool interpret(Registers *registers, const char *line, bool with_memory) {
  char op[NAME_BYTES], words[4][NAME_BYTES] = {"", "", "", ""};
  const char *format =
      " %47[a-z0-9.]%*[][ \t,]%47[^][,;]%*[][ ,]%47[^][,;]%*[][ ,]%47[^][,;]%*[][ ,]%47[^][,;]";
  if (sscanf(line, format, op, words[0], words[1], words[2], words[3]) < 1) return true;
  if (op[0] == '.' || !strcmp(op, "ret")) return true;
  uint64_t *target = register_named(registers, words[0]), in[3];
  for (int i = 0; i < 3; i++) {
    in[i] = strchr("0123456789", words[i + 1][0]) ? strtoull(words[i + 1], NULL, 0)
                                                  : *register_named(registers, words[i + 1]);
  }
  if (!strncmp(op, "ld.param.", 9) || !strncmp(op, "cvta.", 5) || !strncmp(op, "mov.", 4)) {
    *target = in[0];
  } else if (!strncmp(op, "add.", 4)) {
    *target = in[0] + in[1];
  } else if (!strncmp(op, "mul.wide.", 9) || !strncmp(op, "mad.lo.", 7)) {
    *target = in[0] * in[1] + in[2];
  } else if (!strcmp(op, "ld.global.u32")) {
    *target = with_memory ? *(uint32_t *)in[0] : 0;
  } else if (!strcmp(op, "st.global.u32")) {
    if (with_memory) *(uint32_t *)*target = (uint32_t)in[0];
  } else {
    return false;
  }
  return true;
}

// Returns the first line that it does not know.
static const char *execute_all(Registers *registers, const char *text, bool with_memory) {
  for (const char *line = strchr(text, '{'); (line = strchr(line, '\n')) && line[1] != '}';) {
    line++;
    if (*line != '\n' && !interpret(registers, line, with_memory)) return line;
  }
  return NULL;
}

static const char *next_parameter(const char *from, int *bits, char *name) {
  const char *found = strstr(from, ".param .");
  return found && sscanf(found, ".param .%*c%d %47[A-Za-z0-9_]", bits, name) == 2 ? found + 1
                                                                                  : NULL;
}

static int run(const VirtualKernel *kernel, const VirtualLaunch *launch) {
  Registers registers = {0};
  const char *at = kernel->text;
  char name[NAME_BYTES];
  int bits;
  for (size_t i = 0; (at = next_parameter(at, &bits, name)); i++) {
    memcpy(register_named(&registers, name), launch->arguments + kernel->parameters[i].offset,
           (size_t)bits / 8);
  }
  *register_named(&registers, "%ntid.x") = launch->threads[0];
  for (unsigned item = 0; item < launch->blocks[0] * launch->threads[0]; item++) {
    *register_named(&registers, "%ctaid.x") = item / launch->threads[0];
    *register_named(&registers, "%tid.x") = item % launch->threads[0];
    execute_all(&registers, kernel->text, true);
  }
  return 0;
}

const VirtualKernel *read_ptx(const char *text, char *log, size_t log_bytes) {
  char name[NAME_BYTES];
  const char *entry = strstr(text, ".entry"), *unknown = "no entry";
  Registers registers = {0};
  if (!entry || !strchr(entry, '{') || sscanf(entry, ".entry %47[A-Za-z0-9_]", name) != 1 ||
      (unknown = execute_all(&registers, entry, false))) {
    snprintf(log, log_bytes, "ptxas error: %.*s", (int)strcspn(unknown, "\n"), unknown);
    return NULL;
  }
  VirtualKernel *kernel = malloc(sizeof *kernel);
  *kernel = (VirtualKernel){.name = strdup(name), .run = run, .text = strdup(entry)};
  int bits;
  for (; (entry = next_parameter(entry, &bits, name)); kernel->count++) {
    kernel->parameters[kernel->count].offset = 8 * kernel->count;
    kernel->parameters[kernel->count].bytes = (size_t)bits / 8;
    kernel->parameters[kernel->count].is_pointer = bits == 64;
  }
  return kernel;
}
