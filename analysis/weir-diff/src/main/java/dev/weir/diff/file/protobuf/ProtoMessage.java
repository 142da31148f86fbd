package dev.weir.diff.file.protobuf;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Objects;
import java.util.function.IntPredicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A protobuf message, read by field number with no schema. It is a view of a buffer, which may be a
 * mapped file. The protobuf library would copy each tensor to the heap, and would be Weir's largest
 * dependency.
 */
public final class ProtoMessage {
  private static final int MAX_FIELD_NUMBER = (1 << 29) - 1;
  private static final int MAX_LISTED = 1 << 20;
  private static final int MAX_STRING_BYTES = 1 << 20;

  /** How a field's value is written. */
  public enum WireType {
    VARINT,
    FIXED64,
    BYTES,
    FIXED32;

    /** Reads a number, or the length of {@link #BYTES}. */
    long read(ByteBuffer in) {
      return switch (this) {
        case VARINT, BYTES -> varint(in);
        case FIXED64 -> in.getLong();
        case FIXED32 -> Integer.toUnsignedLong(in.getInt());
      };
    }
  }

  /**
   * One occurrence of a field. Positions are those in the outermost message.
   *
   * @param value its number, or how many bytes it has
   * @param start the position of its tag
   */
  public record Field(int number, WireType type, long value, int start, int end) {
    /** The position of its bytes, which a number does not have. */
    public int bytesStart() {
      return type == WireType.BYTES ? end - (int) value : end;
    }
  }

  private record Run(int number, int start, int end) {
    int bytes() {
      return end - start;
    }
  }

  private final ByteBuffer source;
  private final int start;
  private final int end;

  /**
   * The longest run of one field, which a search for any other skips: a list of numbers that is not
   * packed has a field for each.
   */
  private Run longestRun = new Run(0, 0, 0);

  /** Checks and views the buffer's remaining bytes. */
  public ProtoMessage(ByteBuffer message) {
    this(message.slice(), 0, message.remaining());
  }

  private ProtoMessage(ByteBuffer source, int start, int end) {
    this.source = source;
    this.start = start;
    this.end = end;
    Run run = longestRun;
    for (Field each = find(_ -> true, start); each != null; each = find(_ -> true, each.end)) {
      run = new Run(each.number, each.number == run.number ? run.start : each.start, each.end);
      longestRun = run.bytes() > longestRun.bytes() ? run : longestRun;
    }
  }

  /** The fields whose numbers match, in the order in which they are written. */
  public Stream<Field> fields(IntPredicate numbers) {
    return Stream.iterate(find(numbers, start), Objects::nonNull, last -> find(numbers, last.end));
  }

  /** Every occurrence of a field. */
  public Stream<Field> fields(int field) {
    return fields(number -> number == field);
  }

  /** Whether a field is present. */
  public boolean has(int field) {
    return find(number -> number == field, start) != null;
  }

  /** Whether a field is present in a given form. */
  public boolean has(int field, WireType type) {
    return fields(field).anyMatch(each -> each.type == type);
  }

  /** The value of a numeric field, or zero if it is absent. A float gives its bits. */
  public long number(int field) {
    return fields(field)
        .filter(each -> each.type != WireType.BYTES)
        .mapToLong(Field::value)
        .reduce(0, (_, last) -> last);
  }

  /** A repeated field's integers, packed or not. */
  public List<Long> numbers(int field) {
    var numbers = new RepeatedNumbers(this, field, WireType.VARINT);
    return listOf(numbers.stream().boxed());
  }

  /** A repeated field's strings. */
  public List<String> strings(int field) {
    return listOf(delimited(field).map(this::string));
  }

  /** A field's string, which is empty if it is absent. */
  public String string(int field) {
    return delimited(field).reduce((_, last) -> last).map(this::string).orElse("");
  }

  /** A repeated field's messages. */
  public List<ProtoMessage> messages(int field) {
    return listOf(delimited(field).map(this::message));
  }

  /** A field's message, which is empty if it is absent. */
  public ProtoMessage message(int field) {
    List<ProtoMessage> all = messages(field);
    return all.isEmpty() ? new ProtoMessage(ByteBuffer.allocate(0)) : all.getLast();
  }

  /** A little-endian view of the bytes of one of this message's fields. */
  public ByteBuffer bytes(Field field) {
    return view(field.bytesStart(), field.end);
  }

  /** Reads a variable-length integer. */
  public static long varint(ByteBuffer in) {
    long value = 0;
    for (int shift = 0; shift < Long.SIZE; shift += 7) {
      byte next = in.get();
      value |= (next & 0x7FL) << shift;
      if (next >= 0) {
        return value;
      }
    }
    throw new IllegalArgumentException("has a number of more than 64 bits");
  }

  /** Consumes {@code count} bytes, and returns them as a slice. */
  public static ByteBuffer take(ByteBuffer in, long count) {
    int from = in.position();
    skip(in, count);
    return in.slice(from, (int) count);
  }

  private static void skip(ByteBuffer in, long count) {
    if (count < 0 || count > in.remaining()) {
      throw new IllegalArgumentException(
          "claims a field of %s bytes where %s are left; it may be cut short"
              .formatted(Long.toUnsignedString(count), in.remaining()));
    }
    in.position(in.position() + (int) count);
  }

  private @Nullable Field find(IntPredicate numbers, int from) {
    for (ByteBuffer in = view(from, end); in.hasRemaining(); ) {
      int fieldStart = from + in.position();
      long tag = varint(in);
      WireType type = wireTypeOf(tag);
      long value = type.read(in);
      skip(in, type == WireType.BYTES ? value : 0);
      int number = (int) (tag >>> 3);
      if (numbers.test(number)) {
        return new Field(number, type, value, fieldStart, from + in.position());
      }
      if (fieldStart == longestRun.start) {
        in.position(longestRun.end - from);
      }
    }
    return null;
  }

  private static WireType wireTypeOf(long tag) {
    long number = tag >>> 3;
    return switch (number == 0 || number > MAX_FIELD_NUMBER ? -1 : (int) (tag & 7)) {
      case 0 -> WireType.VARINT;
      case 1 -> WireType.FIXED64;
      case 2 -> WireType.BYTES;
      case 5 -> WireType.FIXED32;
      default -> throw new IllegalArgumentException("has a damaged protobuf field");
    };
  }

  private Stream<Field> delimited(int field) {
    return fields(field).filter(each -> each.type == WireType.BYTES);
  }

  private ProtoMessage message(Field field) {
    return new ProtoMessage(source, field.bytesStart(), field.end);
  }

  private String string(Field field) {
    if (field.value > MAX_STRING_BYTES) {
      throw new IllegalArgumentException(
          "has a name of " + field.value + " bytes, and the most is 1 MiB");
    }
    return StandardCharsets.UTF_8.decode(bytes(field)).toString();
  }

  private ByteBuffer view(int from, int to) {
    return source.slice(from, to - from).order(ByteOrder.LITTLE_ENDIAN);
  }

  private static <T> List<T> listOf(Stream<T> entries) {
    List<T> list = entries.limit(MAX_LISTED + 1L).toList();
    if (list.size() > MAX_LISTED) {
      throw new IllegalArgumentException(
          "has a list of more than " + MAX_LISTED + " entries, which is the limit");
    }
    return list;
  }
}
