package dev.weir.trace.file;

import dev.weir.trace.Access;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The known keys of one JSON object, read by type. A value is checked only when an event asks for
 * it, so a key that means nothing to this {@code op} is ignored like any unknown one.
 *
 * <p>A value is a String, Boolean, Long, BigDecimal, List or Fields, or an Access that is already
 * checked. A JSON {@code null} counts as absent.
 */
final class Fields {
  private static final int COUNT = Field.values().length;
  private static final int SHOWN_CHARS = 60;
  private static final BigDecimal MAX_UNSIGNED = new BigDecimal("18446744073709551615");

  private final @Nullable Object[] values = new Object[COUNT];
  private int present;
  private int repeated;

  void clear() {
    present = 0;
    repeated = 0;
  }

  @SuppressWarnings("EnumOrdinal") // An EnumMap would have to be wiped for every line.
  void put(Field field, Object value) {
    int bit = 1 << field.ordinal();
    repeated |= present & bit;
    present |= bit;
    values[field.ordinal()] = value;
  }

  @SuppressWarnings("EnumOrdinal")
  @Nullable Object get(Field field) throws BadLine {
    int bit = 1 << field.ordinal();
    if ((repeated & bit) != 0) {
      throw new BadLine("field `" + field.key + "` is given twice");
    }
    return (present & bit) == 0 ? null : values[field.ordinal()];
  }

  String text(Field field) throws BadLine {
    return asText(field, required(field));
  }

  @Nullable String optionalText(Field field) throws BadLine {
    Object value = get(field);
    return value == null ? null : asText(field, value);
  }

  String id(Field field) throws BadLine {
    return asId(field, required(field));
  }

  @Nullable String optionalId(Field field) throws BadLine {
    Object value = get(field);
    return value == null ? null : asId(field, value);
  }

  List<String> ids(Field field) throws BadLine {
    Object value = get(field);
    if (value == null) {
      return List.of();
    }
    var ids = new ArrayList<String>();
    for (Object each : asList(field, value)) {
      ids.add(asId(field, each));
    }
    return ids;
  }

  long size(Field field) throws BadLine {
    return asCount(field, required(field), Long.MAX_VALUE);
  }

  long size(Field field, long fallback) throws BadLine {
    Object value = get(field);
    return value == null ? fallback : asCount(field, value, Long.MAX_VALUE);
  }

  @Nullable Integer optionalIndex(Field field) throws BadLine {
    Object value = get(field);
    return value == null ? null : (int) asCount(field, value, Integer.MAX_VALUE);
  }

  long address(Field field) throws BadLine {
    return asUnsigned(field, required(field), "an integer from 0 to 2^64-1");
  }

  OptionalLong optionalAddress(Field field) throws BadLine {
    return get(field) == null ? OptionalLong.empty() : OptionalLong.of(address(field));
  }

  boolean flag(Field field) throws BadLine {
    Object value = get(field);
    if (value == null || value instanceof Boolean) {
      return Boolean.TRUE.equals(value);
    }
    throw bad(field, "true or false", value);
  }

  /** Any number, rounded toward zero and held to the range of a long. */
  long number(Field field, long fallback) throws BadLine {
    Object value = get(field);
    if (value == null) {
      return fallback;
    }
    if (value instanceof Number number) {
      return number instanceof Long whole ? whole : (long) number.doubleValue();
    }
    throw bad(field, "a number", value);
  }

  <E extends Enum<E>> E choice(Field field, E[] choices) throws BadLine {
    Object value = required(field);
    for (E choice : choices) {
      if (choice.toString().equals(value)) {
        return choice;
      }
    }
    String known = Arrays.stream(choices).map(Enum::toString).collect(Collectors.joining(", "));
    throw bad(field, "one of " + known, value);
  }

  <E extends Enum<E>> E choice(Field field, E[] choices, E fallback) throws BadLine {
    return get(field) == null ? fallback : choice(field, choices);
  }

  /** A string, or a list of strings. */
  List<String> frames(Field field) throws BadLine {
    Object value = get(field);
    if (value == null) {
      return List.of();
    }
    if (value instanceof String frame) {
      return frame.isEmpty() ? List.of() : List.of(frame);
    }
    if (!(value instanceof List<?> list)) {
      throw bad(field, "a string or a list of strings", value);
    }
    String[] frames = new String[list.size()];
    for (int i = 0; i < frames.length; i++) {
      frames[i] = asText(field, list.get(i));
    }
    return List.of(frames);
  }

  List<Access> accesses(Field field) throws BadLine {
    Object value = get(field);
    if (value == null) {
      return List.of();
    }
    List<?> list = asList(field, value);
    Access[] accesses = new Access[list.size()];
    for (int i = 0; i < accesses.length; i++) {
      Object each = list.get(i);
      accesses[i] = each instanceof Access access ? access : asAccess(field, i, each);
    }
    return List.of(accesses);
  }

  Access toAccess() throws BadLine {
    return new Access(
        id(Field.BUFFER),
        size(Field.OFFSET, 0),
        size(Field.BYTES, Access.TO_END),
        flag(Field.ASSUMED));
  }

  private static Access asAccess(Field field, int index, Object value) throws BadLine {
    if (!(value instanceof Fields fields)) {
      throw bad(field, "a list of objects such as {\"buffer\":\"x\"}", value);
    }
    try {
      return fields.toAccess();
    } catch (BadLine bad) {
      throw new BadLine("in `" + field.key + "`[" + index + "], " + bad.reason());
    }
  }

  private Object required(Field field) throws BadLine {
    Object value = get(field);
    if (value == null) {
      throw new BadLine("field `" + field.key + "` is missing");
    }
    return value;
  }

  private static String asText(Field field, Object value) throws BadLine {
    if (value instanceof String text) {
      return text;
    }
    throw bad(field, "a string", value);
  }

  private static String asId(Field field, Object value) throws BadLine {
    return value instanceof String text
        ? text
        : Long.toUnsignedString(
            asUnsigned(field, value, "a string or an integer from 0 to 2^64-1"));
  }

  private static List<?> asList(Field field, Object value) throws BadLine {
    if (value instanceof List<?> list) {
      return list;
    }
    throw bad(field, "a list", value);
  }

  private static long asCount(Field field, Object value, long max) throws BadLine {
    String wanted =
        max == Long.MAX_VALUE ? "an integer from 0 to 2^63-1" : "an integer from 0 to 2^31-1";
    long count = asUnsigned(field, value, wanted);
    if (count < 0 || count > max) {
      throw bad(field, wanted, value);
    }
    return count;
  }

  private static long asUnsigned(Field field, Object value, String wanted) throws BadLine {
    if (value instanceof Long number && number >= 0) {
      return number;
    }
    // Both bounds come before the conversion, whose cost grows with the exponent.
    if (value instanceof BigDecimal number
        && number.signum() >= 0
        && number.compareTo(MAX_UNSIGNED) <= 0
        && number.stripTrailingZeros().scale() <= 0) {
      return (number.signum() == 0 ? BigInteger.ZERO : number.toBigInteger()).longValue();
    }
    throw bad(field, wanted, value);
  }

  static BadLine bad(Field field, String wanted, Object value) {
    return new BadLine("field `" + field.key + "` must be " + wanted + ", but is " + show(value));
  }

  static String show(Object value) {
    if (value instanceof List<?>) {
      return "a list";
    }
    if (value instanceof Fields || value instanceof Access) {
      return "an object";
    }
    String text = value.toString();
    String shown = text.length() <= SHOWN_CHARS ? text : text.substring(0, SHOWN_CHARS) + "...";
    return value instanceof String ? '"' + shown + '"' : shown;
  }
}
