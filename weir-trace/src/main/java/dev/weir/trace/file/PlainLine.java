package dev.weir.trace.file;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A quick parser for the lines that programs usually write: ASCII with no escapes, plain integers,
 * and no nesting beyond a list of accesses. It declines everything else, broken lines included, and
 * {@link JsonLine} takes over; on a line that it accepts, the two give the same event.
 *
 * <p>It tests no bounds: every line is followed by a newline, which no rule here steps over, and by
 * {@link Lines#PADDING} readable bytes.
 */
final class PlainLine {
  private static final VarHandle WORD =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final long ONES = 0x0101_0101_0101_0101L;
  private static final long HIGH_BITS = 0x8080_8080_8080_8080L;
  private static final long MIX = 0x9E37_79B9_7F4A_7C15L;
  private static final int MAX_DIGITS = 19;

  // Every known key fits one word, and has a place to itself or close by in this table.
  private static final int KEY_BITS = 8;
  private static final long[] KEY_WORDS = new long[2 << KEY_BITS];
  private static final @Nullable Field[] KEY_FIELDS = new Field[2 << KEY_BITS];

  static {
    for (Field field : Field.values()) {
      long word = 0;
      for (int i = 0; i < field.key.length(); i++) {
        word |= (long) field.key.charAt(i) << (8 * i);
      }
      int place = keyPlace(word);
      KEY_WORDS[place] = word;
      KEY_FIELDS[place] = field;
    }
  }

  // Recent strings of up to two words. Ids repeat, and a shared String keeps its hash code.
  private static final int STRING_BITS = 13;
  private final long[] stringWords = new long[2 << STRING_BITS];
  private final @Nullable String[] strings = new String[1 << STRING_BITS];

  private final Fields access = new Fields();
  private byte[] bytes = {};
  private int at;

  /** Fills {@code fields} from the line in {@code [from, to)}, or returns false to decline it. */
  boolean parse(byte[] line, int from, int to, Fields fields) {
    bytes = line;
    at = from;
    return take('{') && members(fields, true) && skipSpace() == '\n' && at == to;
  }

  private boolean members(Fields fields, boolean outermost) {
    fields.clear();
    do {
      if (!take('"')) {
        return false;
      }
      int start = at;
      int length = stringLength();
      if (length < 0 || !take(':')) {
        return false;
      }
      Field field = length > Long.BYTES ? null : KEY_FIELDS[keyPlace(word(start, length))];
      boolean ids = field != null && field.holdsIds();
      Object value = outermost && take('[') ? list(ids) : scalar(ids);
      if (value == null) {
        return false;
      }
      if (field != null) {
        fields.put(field, value);
      }
    } while (take(','));
    return take('}');
  }

  private @Nullable List<Object> list(boolean ids) {
    var list = new ArrayList<Object>(2);
    if (take(']')) {
      return list;
    }
    do {
      Object value = take('{') ? access() : scalar(ids);
      if (value == null) {
        return null;
      }
      list.add(value);
    } while (take(','));
    return take(']') ? list : null;
  }

  private @Nullable Object access() {
    try {
      return members(access, false) ? access.toAccess() : null;
    } catch (BadLine _) {
      return null;
    }
  }

  private @Nullable Object scalar(boolean id) {
    int first = skipSpace();
    if (first == '"') {
      int start = ++at;
      int length = stringLength();
      return length < 0 ? null : string(start, length);
    }
    if (first >= '0' && first <= '9') {
      return integer(id);
    }
    if (word(at, 4) == ('t' | 'r' << 8 | 'u' << 16 | 'e' << 24)) {
      at += 4;
      return true;
    }
    if (first == 'f' && word(at + 1, 4) == ('a' | 'l' << 8 | 's' << 16 | 'e' << 24)) {
      at += 5;
      return false;
    }
    return null;
  }

  private @Nullable Object integer(boolean id) {
    int start = at;
    int end = start;
    long value = 0;
    for (int digit = bytes[end] - '0'; digit >= 0 && digit <= 9; digit = bytes[++end] - '0') {
      value = value * 10 + digit;
    }
    at = end;
    int length = end - start;
    if (length > MAX_DIGITS || value < 0 || (length > 1 && bytes[start] == '0')) {
      return null;
    }
    return id ? string(start, length) : (Object) value;
  }

  /**
   * Steps over a string's text and closing quote, and gives its length, or -1 if it is not plain.
   */
  private int stringLength() {
    for (int end = at; ; end += Long.BYTES) {
      long word = (long) WORD.get(bytes, end);
      long quotes = (word ^ ('"' * ONES)) - ONES;
      long escapes = (word ^ ('\\' * ONES)) - ONES;
      long controls = word - ' ' * ONES;
      // A borrow can flag only bytes above the first true hit, so the lowest flag is exact.
      long hits = (quotes | escapes | controls | word) & HIGH_BITS;
      if (hits != 0) {
        int stop = end + (Long.numberOfTrailingZeros(hits) >>> 3);
        int length = stop - at;
        at = stop + 1;
        return bytes[stop] == '"' ? length : -1;
      }
    }
  }

  private String string(int start, int length) {
    if (length > 2 * Long.BYTES) {
      return new String(bytes, start, length, StandardCharsets.ISO_8859_1);
    }
    long low = word(start, length);
    long high = length > Long.BYTES ? word(start + Long.BYTES, length - Long.BYTES) : 0;
    int place = (int) (((low * MIX + high) * MIX) >>> (Long.SIZE - STRING_BITS));
    String known = strings[place];
    if (known == null || stringWords[2 * place] != low || stringWords[2 * place + 1] != high) {
      known = new String(bytes, start, length, StandardCharsets.ISO_8859_1);
      strings[place] = known;
      stringWords[2 * place] = low;
      stringWords[2 * place + 1] = high;
    }
    return known;
  }

  /** Up to eight bytes, padded with zeros, which no plain string holds. */
  private long word(int start, int length) {
    long word = (long) WORD.get(bytes, start);
    return length >= Long.BYTES ? word : word & ((1L << (8 * length)) - 1);
  }

  private static int keyPlace(long word) {
    int place = (int) ((word * MIX) >>> (Long.SIZE - KEY_BITS));
    while (KEY_WORDS[place] != word && KEY_WORDS[place] != 0) {
      place++;
    }
    return place;
  }

  private boolean take(char wanted) {
    if (bytes[at] != wanted && skipSpace() != wanted) {
      return false;
    }
    at++;
    return true;
  }

  private int skipSpace() {
    while (bytes[at] == ' ' || bytes[at] == '\r') {
      at++;
    }
    return bytes[at];
  }
}
