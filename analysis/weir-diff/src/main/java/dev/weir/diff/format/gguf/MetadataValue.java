package dev.weir.diff.format.gguf;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.zip.CRC32C;

/**
 * Reads the value of a metadata key as text. A long value, such as a vocabulary, is given by its
 * length and a checksum that depends on neither the file's version nor its byte order.
 */
final class MetadataValue {
  private static final int MAX_TEXT = 200;
  private static final int MAX_DEPTH = 64;

  /** In the order of their ids. */
  private enum ValueType {
    UINT8(1),
    INT8(1),
    UINT16(2),
    INT16(2),
    UINT32(4),
    INT32(4),
    FLOAT32(4),
    BOOL(1),
    STRING(0),
    ARRAY(0),
    UINT64(8),
    INT64(8),
    FLOAT64(8);

    final int bytes;

    ValueType(int bytes) {
      this.bytes = bytes;
    }

    String format(long bits) {
      return switch (this) {
        case INT8 -> Byte.toString((byte) bits);
        case INT16 -> Short.toString((short) bits);
        case INT32 -> Integer.toString((int) bits);
        case INT64 -> Long.toString(bits);
        case FLOAT32 -> Float.toString(Float.intBitsToFloat((int) bits));
        case FLOAT64 -> Double.toString(Double.longBitsToDouble(bits));
        case BOOL -> Boolean.toString(bits != 0);
        default -> Long.toUnsignedString(bits);
      };
    }
  }

  private final GgufInput input;
  private final StringBuilder text = new StringBuilder();
  private final CRC32C checksum = new CRC32C();
  private final ByteBuffer number = ByteBuffer.allocate(Long.BYTES);
  private boolean tooLong;

  private MetadataValue(GgufInput input) {
    this.input = input;
  }

  /** Reads a type, and then a value of that type. */
  static String read(GgufInput input) throws IOException {
    var value = new MetadataValue(input);
    ValueType type = value.readType();
    long length = value.readValue(type, 0);
    if (!value.tooLong) {
      return value.text.toString();
    }
    return "%s %s with checksum %s"
        .formatted(
            length,
            type == ValueType.STRING ? "bytes" : "values",
            HexFormat.of().toHexDigits((int) value.checksum.getValue()));
  }

  private ValueType readType() throws IOException {
    long id = input.unsigned(Integer.BYTES);
    if (id >= ValueType.values().length) {
      throw new IllegalArgumentException("has the value type " + id + ", which GGUF does not have");
    }
    return ValueType.values()[(int) id];
  }

  /** Returns the length of a string or an array, or the bits of a number. */
  private long readValue(ValueType type, int depth) throws IOException {
    long head =
        switch (type) {
          case STRING -> readString(depth == 0 ? "" : "\"");
          case ARRAY -> readArray(depth);
          default -> readNumber(type);
        };
    checksum.update(number.putLong(0, head).array());
    tooLong |= text.length() > MAX_TEXT;
    return head;
  }

  private long readNumber(ValueType type) throws IOException {
    long bits = input.unsigned(type.bytes);
    if (!tooLong) {
      text.append(type.format(bits));
    }
    return bits;
  }

  private long readString(String quote) throws IOException {
    long bytes = input.count("bytes for a string");
    tooLong |= bytes > MAX_TEXT;
    append(quote);
    input.transfer(
        bytes,
        piece -> {
          if (!tooLong) {
            text.append(StandardCharsets.UTF_8.decode(piece.duplicate()));
          }
          checksum.update(piece);
        });
    append(quote);
    return bytes;
  }

  private long readArray(int depth) throws IOException {
    if (depth == MAX_DEPTH) {
      throw new IllegalArgumentException("nests arrays more than " + MAX_DEPTH + " deep");
    }
    ValueType type = readType();
    long length = input.count("values for an array");
    append("[");
    for (long i = 0; i < length; i++) {
      append(i == 0 ? "" : ", ");
      var _ = readValue(type, depth + 1);
    }
    append("]");
    return length;
  }

  private void append(String punctuation) {
    if (!tooLong) {
      text.append(punctuation);
    }
  }
}
