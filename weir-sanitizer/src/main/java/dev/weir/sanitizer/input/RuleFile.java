package dev.weir.sanitizer.input;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * A file that a user writes by hand, with one rule to a line. What is wrong with it is an {@link
 * IllegalArgumentException} that names the file, the line and the cause.
 */
public final class RuleFile {
  private static final int MAX_FILE_BYTES = 16 << 20;

  private RuleFile() {}

  /** Reads UTF-8, or UTF-16 with a byte-order mark. */
  public static String read(Path file) throws IOException {
    if (Files.isDirectory(file)) {
      throw new IllegalArgumentException(file + ": is a directory, not a file of rules");
    }
    byte[] bytes;
    try (var in = Files.newInputStream(file)) {
      bytes = in.readNBytes(MAX_FILE_BYTES + 1);
    }
    if (bytes.length > MAX_FILE_BYTES) {
      throw new IllegalArgumentException(file + ": is larger than the limit of 16 MiB");
    }
    boolean wide = bytes.length >= 2 && (bytes[0] ^ bytes[1]) == 1 && (bytes[0] | 1) == -1;
    var decoder = (wide ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8).newDecoder();
    var text = CharBuffer.allocate(bytes.length);
    if (decoder.decode(ByteBuffer.wrap(bytes), text, true).isError()) {
      long line = text.flip().chars().filter(c -> c == '\n').count() + 1;
      throw new IllegalArgumentException(
          file + ": line " + line + ": is not UTF-8; save the file as UTF-8");
    }
    return text.flip().toString();
  }

  /** Hands over each line and its place, and puts that place before any complaint. */
  public static void forEachLine(String text, String name, BiConsumer<String, String> parser) {
    List<String> lines = (text.startsWith("\uFEFF") ? text.substring(1) : text).lines().toList();
    for (int i = 0; i < lines.size(); i++) {
      String place = name + ": line " + (i + 1);
      try {
        parser.accept(lines.get(i), place);
      } catch (IllegalArgumentException broken) {
        throw new IllegalArgumentException(place + ": " + broken.getMessage(), broken);
      }
    }
  }
}
