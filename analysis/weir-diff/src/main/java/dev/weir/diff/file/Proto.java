package dev.weir.diff.file;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/**
 * A protobuf message, read by field numbers with no schema. Two small headers are all that Weir
 * reads, for which protobuf's own library would be its largest dependency.
 */
public final class Proto {
  /** A number, or a stretch of bytes. */
  private record Field(long number, Object value) {}

  private final List<Field> fields = new ArrayList<>();

  /** Takes all the bytes that remain. */
  public Proto(ByteBuffer message) {
    ByteBuffer in = message.slice().order(ByteOrder.LITTLE_ENDIAN);
    while (in.hasRemaining()) {
      long tag = varint(in);
      Object value =
          switch ((int) (tag & 7)) {
            case 0 -> varint(in);
            case 1 -> in.getLong();
            case 2 -> take(in, varint(in));
            case 5 -> Integer.toUnsignedLong(in.getInt());
            default -> throw new IllegalArgumentException("has a damaged protobuf field");
          };
      fields.add(new Field(tag >>> 3, value));
    }
  }

  /** A field's number, which is zero if it is absent. */
  public long number(int field) {
    List<Long> all = numbers(field);
    return all.isEmpty() ? 0 : all.getLast();
  }

  /** A repeated field's numbers, packed or not. */
  public List<Long> numbers(int field) {
    var all = new ArrayList<Long>();
    for (Field each : fields) {
      if (each.number == field && each.value instanceof Long number) {
        all.add(number);
      } else if (each.number == field && each.value instanceof ByteBuffer packed) {
        for (ByteBuffer in = packed.slice(); in.hasRemaining(); ) {
          all.add(varint(in));
        }
      }
    }
    return all;
  }

  /** A repeated field's messages. */
  public List<Proto> messages(int field) {
    return fields.stream()
        .filter(each -> each.number == field && each.value instanceof ByteBuffer)
        .map(each -> new Proto((ByteBuffer) each.value))
        .toList();
  }

  /** A field's message, which is empty if it is absent. */
  public Proto message(int field) {
    List<Proto> all = messages(field);
    return all.isEmpty() ? new Proto(ByteBuffer.allocate(0)) : all.getLast();
  }

  static long varint(ByteBuffer in) {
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

  static ByteBuffer take(ByteBuffer in, long count) {
    if (count < 0 || count > in.remaining()) {
      throw new IllegalArgumentException(
          "claims a field of " + count + " bytes where " + in.remaining() + " are left");
    }
    ByteBuffer taken = in.slice(in.position(), (int) count);
    in.position(in.position() + (int) count);
    return taken;
  }
}
