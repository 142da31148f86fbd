package dev.weir.diff.file.protobuf;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/**
 * A protobuf message, read by field number with no schema. Weir reads only two small headers, and
 * the protobuf library would be its largest dependency.
 */
public final class ProtoMessage {
  /** A field whose value is a {@link Long} or a {@link ByteBuffer}. */
  private record WireField(long number, Object value) {}

  private final List<WireField> fields = new ArrayList<>();

  /** Parses the buffer's remaining bytes. */
  public ProtoMessage(ByteBuffer message) {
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
      fields.add(new WireField(tag >>> 3, value));
    }
  }

  /** The value of an integer field, or zero if it is absent. */
  public long number(int field) {
    List<Long> all = numbers(field);
    return all.isEmpty() ? 0 : all.getLast();
  }

  /** A repeated field's numbers, packed or not. */
  public List<Long> numbers(int field) {
    var all = new ArrayList<Long>();
    for (WireField each : fields) {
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
  public List<ProtoMessage> messages(int field) {
    return fields.stream()
        .filter(each -> each.number == field && each.value instanceof ByteBuffer)
        .map(each -> new ProtoMessage((ByteBuffer) each.value))
        .toList();
  }

  /** A field's message, which is empty if it is absent. */
  public ProtoMessage message(int field) {
    List<ProtoMessage> all = messages(field);
    return all.isEmpty() ? new ProtoMessage(ByteBuffer.allocate(0)) : all.getLast();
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
    if (count < 0 || count > in.remaining()) {
      throw new IllegalArgumentException(
          "claims a field of " + count + " bytes where " + in.remaining() + " are left");
    }
    ByteBuffer taken = in.slice(in.position(), (int) count);
    in.position(in.position() + (int) count);
    return taken;
  }
}
