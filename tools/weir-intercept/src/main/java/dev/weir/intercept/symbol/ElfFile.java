package dev.weir.intercept.symbol;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The function symbols of a 64-bit little-endian ELF file, and whether it has line numbers. {@code
 * addr2line} would not do for these: in a stripped file it names the nearest symbol, however far
 * away.
 */
public record ElfFile(ByteBuffer symbols, ByteBuffer names, boolean hasLines) {
  record FunctionSymbol(String name, long start) {}

  private record ElfSection(long offset, long size) {}

  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);
  private static final int HEADER_BYTES = 64;
  private static final int SECTION_BYTES = 64;
  private static final int SYMBOL_BYTES = 24;
  private static final int FUNCTION = 2;
  private static final int LOCAL = 0;
  private static final int NOTE_HEADER_BYTES = 16;

  /** A file that is gone, or is not one of these, has no symbols. */
  static ElfFile read(String path) {
    try (var file = new RandomAccessFile(path, "r")) {
      Map<String, ElfSection> sections = sections(file);
      boolean hasFullTable = sections.containsKey(".symtab");
      return new ElfFile(
          read(file, sections.get(hasFullTable ? ".symtab" : ".dynsym")),
          read(file, sections.get(hasFullTable ? ".strtab" : ".dynstr")),
          sections.containsKey(".debug_line")
              || sections.containsKey(".zdebug_line")
              || hasDebugFile(
                  Path.of(path).toRealPath(),
                  read(file, sections.get(".gnu_debuglink")),
                  read(file, sections.get(".note.gnu.build-id"))));
    } catch (IOException | IndexOutOfBoundsException | IllegalArgumentException _) {
      return new ElfFile(EMPTY, EMPTY, false);
    }
  }

  /** The functions that a library defines for others to call, without their versions. */
  public static Set<String> exports(Path library) {
    ElfFile elf = read(library.toString());
    var exports = new HashSet<String>();
    for (int at = 0; at + SYMBOL_BYTES <= elf.symbols.limit(); at += SYMBOL_BYTES) {
      int info = elf.symbols.get(at + 4);
      if ((info & 0xF) == FUNCTION && info >> 4 != LOCAL && elf.symbols.getLong(at + 8) != 0) {
        exports.add(text(elf.names, elf.symbols.getInt(at)).replaceFirst("@.*", ""));
      }
    }
    return exports;
  }

  @Nullable FunctionSymbol functionAt(long address) {
    for (int at = 0; at + SYMBOL_BYTES <= symbols.limit(); at += SYMBOL_BYTES) {
      long start = symbols.getLong(at + 8);
      if ((symbols.get(at + 4) & 0xF) == FUNCTION
          && address >= start
          && address - start < symbols.getLong(at + 16)) {
        return new FunctionSymbol(text(names, symbols.getInt(at)), start);
      }
    }
    return null;
  }

  private static Map<String, ElfSection> sections(RandomAccessFile file) throws IOException {
    ByteBuffer header = read(file, new ElfSection(0, HEADER_BYTES));
    int count = header.getChar(60);
    ByteBuffer table = read(file, new ElfSection(header.getLong(40), (long) count * SECTION_BYTES));
    ByteBuffer sectionNames = read(file, section(table, header.getChar(62)));
    var sections = new HashMap<String, ElfSection>();
    for (int i = 0; i < count; i++) {
      sections.put(text(sectionNames, table.getInt(i * SECTION_BYTES)), section(table, i));
    }
    return sections;
  }

  private static ElfSection section(ByteBuffer table, int index) {
    return new ElfSection(
        table.getLong(index * SECTION_BYTES + 24), table.getLong(index * SECTION_BYTES + 32));
  }

  /** The places are those in which GDB looks. */
  private static boolean hasDebugFile(Path file, ByteBuffer link, ByteBuffer note) {
    String id =
        HexFormat.of()
            .formatHex(bytes(note, Math.min(NOTE_HEADER_BYTES, note.limit()), note.limit()));
    String name = text(link, 0);
    return Stream.of(
            file.resolveSibling(name),
            file.resolveSibling(".debug").resolve(name),
            Path.of("/usr/lib/debug" + file.getParent(), name),
            Path.of("/usr/lib/debug/.build-id", id.replaceFirst("..", "$0/") + ".debug"))
        .anyMatch(Files::isRegularFile);
  }

  private static ByteBuffer read(RandomAccessFile file, @Nullable ElfSection section)
      throws IOException {
    if (section == null) {
      return EMPTY;
    }
    if (section.size < 0 || section.size > Math.min(file.length(), 1 << 30)) {
      throw new IOException("a section is larger than its file");
    }
    byte[] bytes = new byte[(int) section.size];
    file.seek(section.offset);
    file.readFully(bytes);
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  private static String text(ByteBuffer bytes, int offset) {
    int start = Math.clamp(offset, 0, bytes.limit());
    int end = start;
    while (end < bytes.limit() && bytes.get(end) != 0) {
      end++;
    }
    return new String(bytes(bytes, start, end), StandardCharsets.UTF_8);
  }

  private static byte[] bytes(ByteBuffer from, int start, int end) {
    byte[] bytes = new byte[end - start];
    from.get(start, bytes);
    return bytes;
  }
}
