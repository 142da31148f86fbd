package dev.weir.dump.writer;

import dev.weir.base.json.JsonWriter;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.SafetensorsTypes;
import dev.weir.dump.format.Shard;
import dev.weir.dump.format.UniqueNames;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Shapes;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A tensor's metadata, which is known before its bytes arrive. It is validated even in steps that
 * are not saved, so that enabling dumps never makes a working program fail.
 *
 * @param keyType for a table, the type of its keys, whose bytes come before those of the rows
 */
public record TensorHeader(
    String name,
    DataType type,
    List<Long> shape,
    @Nullable DataType keyType,
    @Nullable Shard shard) {
  private static final int MAX_NAME_CHARS = 4096;

  /** Rejects a name that cannot be stored. */
  public TensorHeader {
    if (name.isEmpty()
        || (name.length() > MAX_NAME_CHARS
            && UniqueNames.withoutSuffixes(name).length() > MAX_NAME_CHARS)
        || name.equals("__metadata__")) {
      throw new IllegalArgumentException(
          "a dump's name must have 1 to "
              + MAX_NAME_CHARS
              + " characters, and not be __metadata__");
    }
  }

  /** Creates the header of a tensor that has no keys and no layout. */
  public TensorHeader(String name, DataType type, List<Long> shape) {
    this(name, type, shape, null, null);
  }

  /** Creates the header of a table, and checks its keys against its rows. */
  public static TensorHeader ofTable(
      String name, DataType type, List<Long> shape, DataType keyType, long keys) {
    if (!keyType.isIntegral() || shape.isEmpty() || shape.getFirst() != keys) {
      throw new IllegalArgumentException(
          "table `%s` needs an integer key for each row, but has %s keys of %s and the shape %s"
              .formatted(name, keys, keyType, shape));
    }
    return new TensorHeader(name, type, shape, keyType, null);
  }

  TensorHeader withName(String other) {
    return new TensorHeader(other, type, shape, keyType, shard);
  }

  TensorHeader withShard(Shard part) {
    if (keyType != null && !part.layout().partialDimensions().isEmpty()) {
      throw new IllegalArgumentException("table `" + name + "` cannot be a partial sum");
    }
    return new TensorHeader(name, type, shape, keyType, part);
  }

  long keyBytes() {
    return keyType == null ? 0 : shape.getFirst() * keyType.bytes();
  }

  long bytes() {
    return keyBytes() + Shapes.length(shape) * type.bytes();
  }

  /** The start of the tensor's own safetensors file, padded so that the data is aligned. */
  byte[] safetensorsHeader() {
    String text = "{" + safetensorsEntries(0) + "}";
    text += " ".repeat(Math.floorMod(-text.length(), Long.BYTES));
    return ByteBuffer.allocate(Long.BYTES + text.length())
        .order(ByteOrder.LITTLE_ENDIAN)
        .putLong(text.length())
        .put(text.getBytes(StandardCharsets.US_ASCII))
        .array();
  }

  /** The members that describe it in a safetensors header, if its data starts at an offset. */
  String safetensorsEntries(long start) {
    var header = new Members();
    long rowsStart = start + keyBytes();
    if (keyType != null) {
      header.put(name + IndexEntry.KEYS, describe(keyType, shape.subList(0, 1), start, rowsStart));
    }
    var stored = new ArrayList<>(shape);
    if (type == DataType.COMPLEX128) {
      stored.add(2L);
    }
    header.put(name, describe(type, stored, rowsStart, start + bytes()));
    String object = new String(JsonWriter.line(header), StandardCharsets.US_ASCII).strip();
    return object.substring(1, object.length() - 1);
  }

  private static Members describe(DataType type, List<Long> shape, long from, long to) {
    return new Members()
        .put("dtype", SafetensorsTypes.nameOf(type))
        .put("shape", shape)
        .put("data_offsets", List.of(from, to));
  }
}
