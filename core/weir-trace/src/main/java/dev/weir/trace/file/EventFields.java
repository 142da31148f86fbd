package dev.weir.trace.file;

import dev.weir.trace.Access;
import dev.weir.trace.Origin;
import dev.weir.trace.StridedAccess;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The known fields of one JSON object, with typed accessors. A value is validated only when the
 * decoder asks for it, so a key that this {@code op} does not use is ignored like any unknown one.
 *
 * <p>A value is a String, Boolean, Long, BigDecimal, List or EventFields, or an Access,
 * StridedAccess or Origin that is already validated. A JSON {@code null} counts as absent.
 */
final class EventFields {
  /** Builds a value from an object inside an event. */
  @FunctionalInterface
  interface ObjectReader<T> {
    T read(EventFields fields) throws MalformedLineException;
  }

  private static final int COUNT = EventField.values().length;
  private static final int SHOWN_CHARS = 60;

  /** As text, since initializing BigDecimal is slow and few traces need it. */
  private static final String MAX_UNSIGNED = "18446744073709551615";

  /** The value of a field that was given more than once. */
  private static final Object REPEATED = new Object();

  private final @Nullable Object[] values = new Object[COUNT];

  /** A bit for each field that has a value, so that {@link #clear} need not wipe the values. */
  private final long[] present = new long[Math.ceilDiv(COUNT, Long.SIZE)];

  void clear() {
    Arrays.fill(present, 0);
  }

  @SuppressWarnings("EnumOrdinal") // An EnumMap would have to be wiped for every line.
  void put(EventField field, Object value) {
    int index = field.ordinal();
    values[index] = has(field) ? REPEATED : value;
    present[index / Long.SIZE] |= 1L << index;
  }

  @SuppressWarnings("EnumOrdinal")
  boolean has(EventField field) {
    int index = field.ordinal();
    return (present[index / Long.SIZE] & (1L << index)) != 0;
  }

  @SuppressWarnings({"EnumOrdinal", "ReferenceEquality"})
  @Nullable Object get(EventField field) throws MalformedLineException {
    Object value = has(field) ? values[field.ordinal()] : null;
    if (value == REPEATED) {
      throw new MalformedLineException("field `" + field.key + "` is given twice");
    }
    return value;
  }

  String text(EventField field) throws MalformedLineException {
    return asText(field, required(field));
  }

  @Nullable String optionalText(EventField field) throws MalformedLineException {
    Object value = get(field);
    return value == null ? null : asText(field, value);
  }

  String id(EventField field) throws MalformedLineException {
    return asId(field, required(field));
  }

  @Nullable String optionalId(EventField field) throws MalformedLineException {
    Object value = get(field);
    return value == null ? null : asId(field, value);
  }

  List<String> ids(EventField field) throws MalformedLineException {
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

  long size(EventField field) throws MalformedLineException {
    return asCount(field, required(field), Long.MAX_VALUE);
  }

  long size(EventField field, long fallback) throws MalformedLineException {
    Object value = get(field);
    return value == null ? fallback : asCount(field, value, Long.MAX_VALUE);
  }

  int index(EventField field) throws MalformedLineException {
    return (int) asCount(field, required(field), Integer.MAX_VALUE);
  }

  List<Integer> indices(EventField field) throws MalformedLineException {
    var indices = new ArrayList<Integer>();
    for (Object each : asList(field, required(field))) {
      indices.add((int) asCount(field, each, Integer.MAX_VALUE));
    }
    return indices;
  }

  @Nullable Integer optionalIndex(EventField field) throws MalformedLineException {
    Object value = get(field);
    return value == null ? null : (int) asCount(field, value, Integer.MAX_VALUE);
  }

  long address(EventField field) throws MalformedLineException {
    return asUnsigned(field, required(field), "an integer from 0 to 2^64-1");
  }

  OptionalLong optionalAddress(EventField field) throws MalformedLineException {
    return get(field) == null ? OptionalLong.empty() : OptionalLong.of(address(field));
  }

  boolean flag(EventField field) throws MalformedLineException {
    Object value = get(field);
    if (value == null || value instanceof Boolean) {
      return Boolean.TRUE.equals(value);
    }
    throw invalidValue(field, "true or false", value);
  }

  /** Any number, rounded toward zero and clamped to the range of a long. */
  long number(EventField field, long fallback) throws MalformedLineException {
    Object value = get(field);
    if (value == null) {
      return fallback;
    }
    if (value instanceof Number number) {
      return number instanceof Long whole ? whole : (long) number.doubleValue();
    }
    throw invalidValue(field, "a number", value);
  }

  /** Any number, or one of the strings that stand for a NaN and the infinities. */
  double real(EventField field) throws MalformedLineException {
    Object value = required(field);
    if (value instanceof Number number) {
      return number.doubleValue();
    }
    if (value instanceof String text && text.matches("NaN|-?Infinity")) {
      return Double.parseDouble(text);
    }
    throw invalidValue(field, "a number, \"NaN\", \"Infinity\" or \"-Infinity\"", value);
  }

  List<Long> sizes(EventField field) throws MalformedLineException {
    Object value = get(field);
    var sizes = new ArrayList<Long>();
    for (Object each : value == null ? List.of() : asList(field, value)) {
      sizes.add(asCount(field, each, Long.MAX_VALUE));
    }
    return sizes;
  }

  <T> List<T> objects(EventField field, ObjectReader<T> reader) throws MalformedLineException {
    Object value = get(field);
    var objects = new ArrayList<T>();
    for (Object each : value == null ? List.of() : asList(field, value)) {
      if (!(each instanceof EventFields fields)) {
        throw invalidValue(field, "a list of objects of its own kind", each);
      }
      try {
        objects.add(reader.read(fields));
      } catch (MalformedLineException malformed) {
        throw new MalformedLineException(
            "in `" + field.key + "`[" + objects.size() + "], " + malformed.reason());
      }
    }
    return objects;
  }

  <E extends Enum<E>> E choice(EventField field, E[] choices) throws MalformedLineException {
    Object value = required(field);
    for (E choice : choices) {
      if (choice.toString().equals(value)) {
        return choice;
      }
    }
    String known = Arrays.stream(choices).map(Enum::toString).collect(Collectors.joining(", "));
    throw invalidValue(field, "one of " + known, value);
  }

  <E extends Enum<E>> E choice(EventField field, E[] choices, E fallback)
      throws MalformedLineException {
    return get(field) == null ? fallback : choice(field, choices);
  }

  /** The origin that has only this field's call stack, which is a string or a list of strings. */
  Origin site(EventField field) throws MalformedLineException {
    Object value = get(field);
    if (value == null) {
      return Origin.NONE;
    }
    return value instanceof Origin known ? known : asSite(field, value);
  }

  static Origin asSite(EventField field, Object value) throws MalformedLineException {
    if (value instanceof String frame) {
      return frame.isEmpty() ? Origin.NONE : Origin.at(frame);
    }
    if (!(value instanceof List<?> list)) {
      throw invalidValue(field, "a string or a list of strings", value);
    }
    String[] frames = new String[list.size()];
    for (int i = 0; i < frames.length; i++) {
      frames[i] = asText(field, list.get(i));
    }
    return frames.length == 0 ? Origin.NONE : Origin.at(frames);
  }

  List<Access> accesses(EventField field) throws MalformedLineException {
    Object value = get(field);
    return value == null ? List.of() : AccessCodec.readList(field, asList(field, value));
  }

  private Object required(EventField field) throws MalformedLineException {
    Object value = get(field);
    if (value == null) {
      throw new MalformedLineException("field `" + field.key + "` is missing");
    }
    return value;
  }

  private static String asText(EventField field, Object value) throws MalformedLineException {
    if (value instanceof String text) {
      return text;
    }
    throw invalidValue(field, "a string", value);
  }

  private static String asId(EventField field, Object value) throws MalformedLineException {
    return value instanceof String text
        ? text
        : Long.toUnsignedString(
            asUnsigned(field, value, "a string or an integer from 0 to 2^64-1"));
  }

  private static List<?> asList(EventField field, Object value) throws MalformedLineException {
    if (value instanceof List<?> list) {
      return list;
    }
    throw invalidValue(field, "a list", value);
  }

  private static long asCount(EventField field, Object value, long max)
      throws MalformedLineException {
    String wanted =
        max == Long.MAX_VALUE ? "an integer from 0 to 2^63-1" : "an integer from 0 to 2^31-1";
    long count = asUnsigned(field, value, wanted);
    if (count < 0 || count > max) {
      throw invalidValue(field, wanted, value);
    }
    return count;
  }

  private static long asUnsigned(EventField field, Object value, String wanted)
      throws MalformedLineException {
    if (value instanceof Long number && number >= 0) {
      return number;
    }
    // Both bounds come before the conversion, whose cost grows with the exponent.
    if (value instanceof BigDecimal number
        && number.signum() >= 0
        && number.compareTo(new BigDecimal(MAX_UNSIGNED)) <= 0
        && number.stripTrailingZeros().scale() <= 0) {
      return (number.signum() == 0 ? BigInteger.ZERO : number.toBigInteger()).longValue();
    }
    throw invalidValue(field, wanted, value);
  }

  static MalformedLineException invalidValue(EventField field, String wanted, Object value) {
    return new MalformedLineException(
        "field `" + field.key + "` must be " + wanted + ", but is " + describeValue(value));
  }

  static String describeValue(Object value) {
    if (value instanceof List<?>) {
      return "a list";
    }
    if (value instanceof EventFields || value instanceof Access || value instanceof StridedAccess) {
      return "an object";
    }
    String text = value.toString();
    String shown = text.length() <= SHOWN_CHARS ? text : text.substring(0, SHOWN_CHARS) + "...";
    return value instanceof String ? '"' + shown + '"' : shown;
  }
}
