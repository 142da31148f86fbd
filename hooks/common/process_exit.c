// Distinguishes a process that exits from one that is killed. `exit` runs a destructor, but `_exit`
// and `exec` run nothing, and a hook is loaded too late to interpose them by name. So the loaded
// files' imports of them are redirected here, and each call is recorded and forwarded.
#include "hook.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT };
#else
enum { CALL_SLOT = R_AARCH64_JUMP_SLOT, ADDRESS_SLOT = R_AARCH64_GLOB_DAT };
#endif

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

// What a loaded file's program headers and dynamic section say.
struct imports {
  word base;
  word tags[DT_NUM];
  // The pages that the dynamic linker made read-only once it had filled them.
  word read_only_start;
  word read_only_end;
};

// glibc adds the base to the addresses in a dynamic section, and musl does not.
static const void *table_at(const struct imports *file, int tag) {
  return (const void *)(file->tags[tag] + (file->tags[tag] < file->base ? file->base : 0));
}

static void store(const struct imports *file, word slot, void *function) {
  size_t size = (size_t)getpagesize();
  void *page = (void *)(slot & -size);
  bool read_only = slot >= file->read_only_start && slot < file->read_only_end;
  if (read_only && mprotect(page, size, PROT_READ | PROT_WRITE) != 0) return;
  __atomic_store_n((void **)slot, function, __ATOMIC_RELAXED);
  if (read_only) mprotect(page, size, PROT_READ);
}

static void redirect_table(const struct imports *file, int tag, int size_tag) {
  const Elf64_Rela *entries = table_at(file, tag);
  const Elf64_Sym *symbols = table_at(file, DT_SYMTAB);
  const char *names = table_at(file, DT_STRTAB);
  for (size_t i = 0; i < file->tags[size_tag] / sizeof *entries; i++) {
    word type = ELF64_R_TYPE(entries[i].r_info);
    if (type != CALL_SLOT && type != ADDRESS_SLOT) continue;
    const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(entries[i].r_info)];
    // With a value it is the file's own function, or a stub that the hook's own call might go
    // through.
    void *function = symbol->st_value == 0 ? replacement_of(names + symbol->st_name) : NULL;
    if (function != NULL) store(file, file->base + entries[i].r_offset, function);
  }
}

// It stops at the hook, since a later file may be one that another thread is still relocating.
static int redirect_file(struct dl_phdr_info *loaded, size_t size, void *own_base) {
  (void)size;
  if (loaded->dlpi_addr == (word)own_base) return 1;
  struct imports file = {.base = loaded->dlpi_addr};
  word page_mask = -(word)getpagesize();
  for (int i = 0; i < loaded->dlpi_phnum; i++) {
    const Elf64_Phdr *segment = &loaded->dlpi_phdr[i];
    word start = file.base + segment->p_vaddr;
    if (segment->p_type == PT_GNU_RELRO) {
      file.read_only_start = start & page_mask;
      file.read_only_end = (start + segment->p_memsz) & page_mask;
    } else if (segment->p_type == PT_DYNAMIC) {
      for (const Elf64_Dyn *each = (const void *)start; each->d_tag != DT_NULL; each++) {
        if (each->d_tag > 0 && each->d_tag < DT_NUM) file.tags[each->d_tag] = each->d_un.d_val;
      }
    }
  }
  if (file.tags[DT_PLTREL] == DT_RELA) redirect_table(&file, DT_JMPREL, DT_PLTRELSZ);
  redirect_table(&file, DT_RELA, DT_RELASZ);
  return 0;
}

void process_exit_start(void) {
  at_quick_exit(on_quick_exit);
  // A loader may unload the hook, which must stay in memory, since imports point into it.
  Dl_info own;
  if (dladdr((void *)process_exit_start, &own) != 0 &&
      dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) != NULL) {
    dl_iterate_phdr(redirect_file, own.dli_fbase);
  }
}
