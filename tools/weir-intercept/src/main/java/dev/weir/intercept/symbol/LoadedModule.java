package dev.weir.intercept.symbol;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An executable or a library, and what it says of its addresses. */
final class LoadedModule implements AutoCloseable {
  private static final int MOST_NAME_CHARS = 80;

  private final String file;
  private final ElfFile elf;
  private final Map<Long, List<Symbolizer.Line>> lines = new HashMap<>();
  private final Map<Long, String> symbols = new HashMap<>();
  private @Nullable Addr2line tool;

  LoadedModule(String file) {
    this.file = file;
    elf = ElfFile.read(file);
  }

  /** The line at an address, and then those into which it was inlined; or none. */
  synchronized List<Symbolizer.Line> lines(long address) {
    return elf.hasLines()
        ? lines.computeIfAbsent(address, _ -> tool().ask(address).lines())
        : List.of();
  }

  /** Such as {@code libblur.so(blur+0x1c)}, or with no symbol, {@code libblur.so+0x11c4}. */
  synchronized String symbol(long address) {
    return symbols.computeIfAbsent(address, this::spell);
  }

  @Override
  public synchronized void close() {
    if (tool != null) {
      tool.close();
    }
  }

  private String spell(long address) {
    String name = file.substring(file.lastIndexOf('/') + 1);
    ElfFile.Symbol symbol = elf.functionAt(address);
    if (symbol == null) {
      return name + "+0x" + Long.toHexString(address);
    }
    String function = symbol.name();
    if (function.startsWith("_Z")) {
      String readable = shorten(tool().ask(address).function());
      function = readable.isEmpty() || readable.equals("??") ? function : readable;
    }
    return "%s(%s+0x%x)"
        .formatted(
            name,
            function.substring(0, Math.min(function.length(), MOST_NAME_CHARS)),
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

  private Addr2line tool() {
    if (tool == null) {
      tool = new Addr2line(file);
    }
    return tool;
  }
}
