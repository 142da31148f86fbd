package dev.weir.trace.file;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Interns short ASCII strings directly from bytes. Ids and frames repeat, and a shared String costs
 * no allocation, keeps its hash code and compares by identity. When the table is full it is
 * cleared.
 */
final class StringInterner {
  private static final int WORDS = 4;
  private static final int BITS = 13;
  private static final int MAX_ENTRIES = 1 << (BITS - 1);

  // Text is padded with zeros, which no plain string holds, so equal words mean equal text.
  private final long[] words = new long[WORDS << BITS];
  private final @Nullable String[] strings = new String[1 << BITS];
  private int size;

  /** {@code bytes} must be readable for {@link LineBuffer#PADDING} past the text. */
  String of(byte[] bytes, int start, int length) {
    long a = Swar.at(bytes, start, length);
    if (length <= Long.BYTES) {
      return find(a, 0, 0, 0, bytes, start, length);
    }
    if (length > WORDS * Long.BYTES) {
      return new String(bytes, start, length, StandardCharsets.ISO_8859_1);
    }
    return find(
        a,
        Swar.at(bytes, start + 8, length - 8),
        Swar.at(bytes, start + 16, length - 16),
        Swar.at(bytes, start + 24, length - 24),
        bytes,
        start,
        length);
  }

  private String find(long a, long b, long c, long d, byte[] bytes, int start, int length) {
    int index = (int) (((a + 31 * b + 961 * c + 29_791 * d) * Swar.MIX) >>> -BITS);
    for (String known = strings[index]; known != null; known = strings[index]) {
      int at = index * WORDS;
      if (((words[at] ^ a) | (words[at + 1] ^ b) | (words[at + 2] ^ c) | (words[at + 3] ^ d))
          == 0) {
        return known;
      }
      index = (index + 1) & (strings.length - 1);
    }
    return add(index, a, b, c, d, new String(bytes, start, length, StandardCharsets.ISO_8859_1));
  }

  private String add(int index, long a, long b, long c, long d, String text) {
    if (++size > MAX_ENTRIES) {
      size = 0;
      Arrays.fill(strings, null);
    } else {
      strings[index] = text;
      words[index * WORDS] = a;
      words[index * WORDS + 1] = b;
      words[index * WORDS + 2] = c;
      words[index * WORDS + 3] = d;
    }
    return text;
  }
}
