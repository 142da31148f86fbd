// Redirects the calls that loaded files make to the C library. A hook is loaded too late to
// interpose a function by name, so it writes to the files' tables of imports.
#include "hook.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT };
#else
enum { CALL_SLOT = R_AARCH64_JUMP_SLOT, ADDRESS_SLOT = R_AARCH64_GLOB_DAT };
#endif

struct redirection {
  const char *library;
  import_replacement *replacement_of;
  word own_base;
};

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

static void redirect_table(const struct imports *file, int tag, int size_tag,
                           import_replacement *replacement_of) {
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
static int redirect_file(struct dl_phdr_info *loaded, size_t size, void *data) {
  (void)size;
  const struct redirection *wanted = data;
  if (loaded->dlpi_addr == wanted->own_base) return 1;
  if (strstr(loaded->dlpi_name, wanted->library) == NULL) return 0;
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
  if (file.tags[DT_PLTREL] == DT_RELA) {
    redirect_table(&file, DT_JMPREL, DT_PLTRELSZ, wanted->replacement_of);
  }
  redirect_table(&file, DT_RELA, DT_RELASZ, wanted->replacement_of);
  return 0;
}

void imports_redirect(const char *library, import_replacement *replacement_of) {
  // A loader may unload the hook, which must stay in memory, since imports point into it.
  Dl_info own;
  if (dladdr((void *)imports_redirect, &own) != 0 &&
      dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) != NULL) {
    struct redirection wanted = {library, replacement_of, (word)own.dli_fbase};
    dl_iterate_phdr(redirect_file, &wanted);
  }
}
