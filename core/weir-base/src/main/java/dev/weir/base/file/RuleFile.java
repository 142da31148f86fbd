package dev.weir.base.file;

import static org.apache.commons.io.ByteOrderMark.UTF_16BE;
import static org.apache.commons.io.ByteOrderMark.UTF_16LE;
import static org.apache.commons.io.ByteOrderMark.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.apache.commons.io.input.BOMInputStream;

/**
 * Reads a file that a user writes by hand, with one rule on each line. A mistake in it is an {@link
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
    String charset;
    try (var in =
        BOMInputStream.builder()
            .setInputStream(Files.newInputStream(file))
            .setByteOrderMarks(UTF_8, UTF_16LE, UTF_16BE)
            .get()) {
      bytes = in.readNBytes(MAX_FILE_BYTES + 1);
      charset = Objects.requireNonNullElse(in.getBOMCharsetName(), UTF_8.getCharsetName());
    }
    if (bytes.length > MAX_FILE_BYTES) {
      throw new IllegalArgumentException(file + ": is larger than the limit of 16 MiB");
    }
    var decoder = Charset.forName(charset).newDecoder();
    var text = CharBuffer.allocate(bytes.length);
    if (decoder.decode(ByteBuffer.wrap(bytes), text, true).isError()) {
      long line = text.flip().chars().filter(c -> c == '\n').count() + 1;
      throw new IllegalArgumentException(
          file + ": line " + line + ": is not " + charset + "; save the file as UTF-8");
    }
    return text.flip().toString();
  }

  /**
   * Passes each line and its location, such as {@code rules.txt: line 3}, to a parser. The location
   * is also prefixed to the message of an {@link IllegalArgumentException} that the parser throws.
   */
  public static void forEachLine(String text, String name, BiConsumer<String, String> parser) {
    List<String> lines = text.replace("\uFEFF", "").lines().toList();
    for (int i = 0; i < lines.size(); i++) {
      String location = name + ": line " + (i + 1);
      try {
        parser.accept(lines.get(i), location);
      } catch (IllegalArgumentException invalid) {
        throw new IllegalArgumentException(location + ": " + invalid.getMessage(), invalid);
      }
    }
  }
}
