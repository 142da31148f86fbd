package dev.weir.intercept.symbol;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An executable or a library, with the symbols and source lines of its addresses. */
final class LoadedModule implements AutoCloseable {
  private static final int MAX_NAME_CHARS = 80;

  private final String file;
  private final ElfFile elf;
  private final Map<Long, List<FileLine>> lines = new HashMap<>();
  private final Map<Long, String> symbols = new HashMap<>();
  private @Nullable Addr2line addr2line;

  LoadedModule(String file) {
    this.file = file;
    elf = ElfFile.read(file);
  }

  /** The line at an address, and then those into which it was inlined; or none. */
  synchronized List<FileLine> lines(long address) {
    return elf.hasLines()
        ? lines.computeIfAbsent(address, _ -> addr2line().lookUp(address).lines())
        : List.of();
  }

  /** Such as {@code libblur.so(blur+0x1c)}, or with no symbol, {@code libblur.so+0x11c4}. */
  synchronized String symbol(long address) {
    return symbols.computeIfAbsent(address, this::formatSymbol);
  }

  @Override
  public synchronized void close() {
    if (addr2line != null) {
      addr2line.close();
    }
  }

  private String formatSymbol(long address) {
    String name = file.substring(file.lastIndexOf('/') + 1);
    ElfFile.FunctionSymbol symbol = elf.functionAt(address);
    if (symbol == null) {
      return name + "+0x" + Long.toHexString(address);
    }
    String function = symbol.name();
    if (function.startsWith("_Z")) {
      String readable = shorten(addr2line().lookUp(address).function());
      function = readable.isEmpty() || readable.equals("??") ? function : readable;
    }
    return "%s(%s+0x%x)"
        .formatted(
            name,
            function.substring(0, Math.min(function.length(), MAX_NAME_CHARS)),
            address - symbol.start());
  }

  /** A C++ name without its result, its template arguments and its parameters. */
  static String shorten(String demangled) {
    var name = new StringBuilder();
    int depth = 0;
    for (char c : demangled.replace("(anonymous namespace)::", "").toCharArray()) {
      if (c == '(' && depth == 0) {
        name.append(name.toString().endsWith("::operator") ? "()" : "");
        break;
      }
      depth += c == '<' ? 1 : 0;
      if (depth == 0) {
        name.append(c);
      }
      depth -= c == '>' && depth > 0 ? 1 : 0;
    }
    return name.substring(name.lastIndexOf(" ") + 1);
  }

  private Addr2line addr2line() {
    if (addr2line == null) {
      addr2line = new Addr2line(file);
    }
    return addr2line;
  }
}
