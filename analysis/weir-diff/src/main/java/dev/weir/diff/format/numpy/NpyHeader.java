package dev.weir.diff.format.numpy;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The header of one array in an npy file.
 *
 * @param text the Python dictionary that it was parsed from
 * @param bytes its size, from the magic string to the array's first item
 */
record NpyHeader(NpyType type, List<Long> shape, boolean fortran, String text, long bytes) {
  private static final int MAX_BYTES = 1 << 20;
  private static final int MAX_DEPTH = 16;
  private static final int MAX_FIELDS = 10_000;

  private static final Pattern DESCR = Pattern.compile("['\"]descr['\"]\\s*:\\s*(?=['\"\\[])");
  private static final Pattern FORTRAN =
      Pattern.compile("['\"]fortran_order['\"]\\s*:\\s*(True|False)");
  private static final Pattern SHAPE = Pattern.compile("['\"]shape['\"]\\s*:\\s*\\(([^()]*)\\)");
  private static final Pattern AXIS = Pattern.compile("\\s*[0-9]{1,18}L?\\s*");

  /**
   * Reads a header, and leaves the stream at the array's first item.
   *
   * @param size how many bytes the stream has left
   */
  static NpyHeader read(InputStream in, long size) throws IOException {
    byte[] lead = readFully(in, NpyFile.MAGIC.length() + 2);
    if (!new String(lead, StandardCharsets.ISO_8859_1).startsWith(NpyFile.MAGIC)) {
      throw new IllegalArgumentException("does not start as an npy file does");
    }
    int version = lead[NpyFile.MAGIC.length()];
    if (version < 1 || version > 3) {
      throw new IllegalArgumentException("has npy version " + version + ", and Weir reads 1 to 3");
    }
    byte[] field = readFully(in, version == 1 ? Short.BYTES : Integer.BYTES);
    long length =
        ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN).put(field).getLong(0);
    long bytes = lead.length + field.length + length;
    if (length > MAX_BYTES || bytes > size) {
      throw new IllegalArgumentException(
          "claims a header of %s bytes; it has %s in all, and the most for a header is 1 MiB"
              .formatted(length, size));
    }
    String text =
        new String(
                readFully(in, (int) length),
                version == 3 ? StandardCharsets.UTF_8 : StandardCharsets.ISO_8859_1)
            .strip();
    return new NpyHeader(
        new DescrParser(text, find(DESCR, text, "descr").end()).type(0),
        parseShape(find(SHAPE, text, "shape").group(1)),
        find(FORTRAN, text, "fortran_order").group(1).equals("True"),
        text,
        bytes);
  }

  /** Parses a type: a string, or a list of {@code (name, type)} and {@code (name, type, shape)}. */
  private static final class DescrParser {
    private final String text;
    private int at;
    private int fieldCount;

    DescrParser(String text, int at) {
      this.text = text;
      this.at = at;
    }

    NpyType type(int depth) {
      if (!accept('[')) {
        return NpyType.Plain.of(string());
      }
      var fields = new ArrayList<NpyType.Field>();
      while (!accept(']')) {
        if (depth >= MAX_DEPTH || ++fieldCount > MAX_FIELDS) {
          throw new IllegalArgumentException(
              "its structured type is beyond the limits of %s fields and %s levels"
                  .formatted(MAX_FIELDS, MAX_DEPTH));
        }
        expect('(');
        String name = name();
        NpyType type = type(depth + 1);
        fields.add(new NpyType.Field(name, type, accept('(') ? parseShape(until(')')) : List.of()));
        expect(')');
      }
      return NpyType.Structure.of(fields);
    }

    /** A field that has a title is named by the pair {@code (title, name)}. */
    private String name() {
      if (!accept('(')) {
        return string();
      }
      var _ = string();
      String name = string();
      expect(')');
      return name;
    }

    private String string() {
      var _ = accept('u'); // Python 2's prefix.
      if (accept('"')) {
        return until('"');
      }
      expect('\'');
      return until('\'');
    }

    private String until(char end) {
      int start = at;
      while (at < text.length() && text.charAt(at) != end) {
        at += text.charAt(at) == '\\' ? 2 : 1;
      }
      expect(end);
      return text.substring(start, at - 1);
    }

    private boolean accept(char wanted) {
      while (at < text.length() && (text.charAt(at) == ',' || text.charAt(at) <= ' ')) {
        at++;
      }
      boolean found = at < text.length() && text.charAt(at) == wanted;
      at += found ? 1 : 0;
      return found;
    }

    private void expect(char wanted) {
      if (!accept(wanted)) {
        throw new IllegalArgumentException("its header has no valid `descr`");
      }
    }
  }

  /** Python 2 wrote a long with an L suffix. */
  private static List<Long> parseShape(String sizes) {
    var shape = new ArrayList<Long>();
    for (String size : sizes.split(",", -1)) {
      if (AXIS.matcher(size).matches()) {
        shape.add(Long.parseLong(size.replace("L", "").strip()));
      } else if (!size.isBlank()) {
        throw new IllegalArgumentException("its shape has `" + size.strip() + "` for a size");
      }
    }
    return shape;
  }

  private static Matcher find(Pattern pattern, String text, String key) {
    Matcher matcher = pattern.matcher(text);
    if (!matcher.find()) {
      throw new IllegalArgumentException("its header has no valid `" + key + "`");
    }
    return matcher;
  }

  private static byte[] readFully(InputStream in, int count) throws IOException {
    byte[] bytes = in.readNBytes(count);
    if (bytes.length < count) {
      throw new IllegalArgumentException("ends within its header");
    }
    return bytes;
  }
}
