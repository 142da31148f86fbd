package dev.weir.trace.file;

import dev.weir.trace.Origin;
import java.util.ArrayList;
import org.jspecify.annotations.Nullable;

/**
 * The fast path for the lines that producers usually write: ASCII with no escapes, plain integers,
 * and no nesting beyond a list of flat objects. It declines everything else, including malformed
 * lines, and {@link JacksonLineParser} takes over. On a line that it accepts, the two give the same
 * event. {@code scripts/bench fast-paths} measures what it gains.
 *
 * <p>It checks no bounds. The text ends in a newline, which no method here steps over, and then
 * {@link LineBuffer#PADDING} readable bytes. Each method takes a position and returns the next, or
 * {@link #DECLINED}.
 */
final class FastLineParser {
  static final int DECLINED = -1;

  private static final int MAX_DIGITS = 19;
  private static final long TRUE = word("true");
  private static final long FALSE = word("false");

  // A hash table with linear probing, from a key's bytes to its field. Every known key fits one
  // long.
  private static final int KEY_BITS = 8;
  private static final long[] KEY_WORDS = new long[2 << KEY_BITS];
  private static final @Nullable EventField[] KEY_FIELDS = new EventField[2 << KEY_BITS];

  static {
    for (EventField field : EventField.values()) {
      int index = keyIndex(word(field.key));
      KEY_WORDS[index] = word(field.key);
      KEY_FIELDS[index] = field;
    }
  }

  private final StringInterner strings = new StringInterner();
  private final SiteCache sites = new SiteCache();
  private final EventFields access = new EventFields();

  /** The value that {@link #literal}, {@link #list}, {@link #site} or {@link #object} read last. */
  private Object value = "";

  /** Fills {@code fields} from the line that starts here, and returns the index of its newline. */
  int parse(byte[] bytes, int from, EventFields fields) {
    int at = skipSpace(bytes, from);
    at = bytes[at] == '{' ? members(bytes, at, fields, true) : DECLINED;
    if (at == DECLINED) {
      return DECLINED;
    }
    at = skipSpace(bytes, at);
    return bytes[at] == '\n' ? at : DECLINED;
  }

  private int members(byte[] bytes, int brace, EventFields fields, boolean outermost) {
    fields.clear();
    int at = brace;
    do {
      at = skipSpace(bytes, at + 1);
      if (bytes[at] != '"') {
        return DECLINED;
      }
      int end = Swar.findStringEnd(bytes, ++at);
      if (bytes[end] != '"' || bytes[end + 1] != ':') {
        return DECLINED;
      }
      EventField field =
          end - at > Long.BYTES ? null : KEY_FIELDS[keyIndex(Swar.at(bytes, at, end - at))];
      at = skipSpace(bytes, end + 2);
      Object read;
      if (bytes[at] == '"') {
        end = Swar.findStringEnd(bytes, ++at);
        read = strings.of(bytes, at, end - at);
        at = bytes[end] == '"' ? end + 1 : DECLINED;
      } else if (field == EventField.SITE && bytes[at] == '[') {
        at = site(bytes, at);
        read = value;
      } else {
        at =
            bytes[at] == '['
                ? list(bytes, at, field, outermost)
                : literal(bytes, at, outermost ? holdsIds(field) : field == EventField.BUFFER);
        read = value;
      }
      if (at == DECLINED) {
        return DECLINED;
      }
      if (field != null) {
        fields.put(field, read);
      }
    } while (bytes[at] == ',');
    return bytes[at] == '}' ? at + 1 : DECLINED;
  }

  private int list(byte[] bytes, int bracket, @Nullable EventField field, boolean outermost) {
    boolean ids = outermost && holdsIds(field);
    var list = new ArrayList<Object>(2);
    int at = bytes[bracket + 1] == ']' ? bracket + 1 : bracket;
    while (at == bracket || bytes[at] == ',') {
      at = skipSpace(bytes, at + 1);
      at = outermost && bytes[at] == '{' ? object(bytes, at, field) : literal(bytes, at, ids);
      if (at == DECLINED) {
        return DECLINED;
      }
      list.add(value);
    }
    value = list;
    return bytes[at] == ']' ? at + 1 : DECLINED;
  }

  private int site(byte[] bytes, int bracket) {
    SiteCache.Site known = sites.find(bytes, bracket);
    if (known == null) {
      return newSite(bytes, bracket);
    }
    value = known.origin();
    return bracket + known.text().length;
  }

  private int newSite(byte[] bytes, int bracket) {
    int end = list(bytes, bracket, EventField.SITE, false);
    if (end == DECLINED) {
      return DECLINED;
    }
    try {
      Origin origin = EventFields.asSite(EventField.SITE, value);
      sites.add(bytes, bracket, end, origin);
      value = origin;
      return end;
    } catch (MalformedLineException _) {
      return DECLINED;
    }
  }

  /** Accesses are most of a trace, so they are built with no fields of their own. */
  private int object(byte[] bytes, int brace, @Nullable EventField list) {
    if (list == EventField.READS || list == EventField.WRITES) {
      return access(bytes, brace);
    }
    var fields = new EventFields();
    int at = members(bytes, brace, fields, false);
    value = fields;
    return at;
  }

  private int access(byte[] bytes, int brace) {
    int at = members(bytes, brace, access, false);
    try {
      value = at == DECLINED ? value : AccessCodec.read(access);
      return at;
    } catch (MalformedLineException _) {
      return DECLINED;
    }
  }

  private int literal(byte[] bytes, int start, boolean id) {
    if (bytes[start] == '"') {
      int end = Swar.findStringEnd(bytes, start + 1);
      value = strings.of(bytes, start + 1, end - start - 1);
      return bytes[end] == '"' ? end + 1 : DECLINED;
    }
    int end = start;
    long number = 0;
    for (int digit = bytes[end] - '0'; digit >= 0 && digit <= 9; digit = bytes[++end] - '0') {
      number = number * 10 + digit;
    }
    int digits = end - start;
    if (digits == 0) {
      boolean isTrue = Swar.at(bytes, start, 4) == TRUE;
      value = isTrue;
      return isTrue ? start + 4 : Swar.at(bytes, start, 5) == FALSE ? start + 5 : DECLINED;
    }
    value = id ? strings.of(bytes, start, digits) : (Object) number;
    return digits > MAX_DIGITS || number < 0 || (digits > 1 && bytes[start] == '0')
        ? DECLINED
        : end;
  }

  private static boolean holdsIds(@Nullable EventField field) {
    return field != null && field.holdsIds();
  }

  private static int skipSpace(byte[] bytes, int at) {
    // One test decides the usual case. Producers write at most one space or CR.
    return bytes[at] > ' ' || (bytes[at] != ' ' && bytes[at] != '\r') ? at : at + 1;
  }

  private static int keyIndex(long word) {
    int index = (int) ((word * Swar.MIX) >>> -KEY_BITS);
    while (KEY_WORDS[index] != word && KEY_WORDS[index] != 0) {
      index++;
    }
    return index;
  }

  private static long word(String text) {
    long word = 0;
    for (int i = 0; i < text.length(); i++) {
      word |= (long) text.charAt(i) << (Byte.SIZE * i);
    }
    return word;
  }
}
