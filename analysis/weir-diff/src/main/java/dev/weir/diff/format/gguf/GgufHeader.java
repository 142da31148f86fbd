package dev.weir.diff.format.gguf;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.tensor.data.Shapes;
import java.io.IOException;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The header of one GGUF file.
 *
 * @param metadata each key's value, as text
 * @param size how many bytes the header has, without its padding
 */
record GgufHeader(
    FileStorage file,
    ByteOrder order,
    Map<String, String> metadata,
    List<TensorInfo> tensors,
    long size) {
  private static final int MAX_ENTRIES = 1_000_000;

  /**
   * What the header says of a tensor.
   *
   * @param shape in row-major order, which is the reverse of the file's
   * @param offset from the start of the file's data
   */
  record TensorInfo(String name, List<Long> shape, long type, long offset) {}

  static GgufHeader read(FileStorage file) throws IOException {
    var input = new GgufInput(file);
    long tensorCount = entryCount(input, "tensors");
    long keyCount = entryCount(input, "keys");
    var metadata = new LinkedHashMap<String, String>();
    for (long i = 0; i < keyCount; i++) {
      String key = input.name();
      String value =
          MalformedFileException.withContext(
              "the key `" + key + "`", () -> MetadataValue.read(input));
      // Older versions of the gguf package wrote a key as often as it was set.
      String earlier = metadata.put(key, value);
      if (earlier != null && !earlier.equals(value)) {
        throw new IllegalArgumentException("has two values for the key `" + key + "`");
      }
    }
    var tensors = new LinkedHashMap<String, TensorInfo>();
    for (long i = 0; i < tensorCount; i++) {
      String name = input.name();
      TensorInfo tensor =
          MalformedFileException.withContext("`" + name + "`", () -> readTensorInfo(name, input));
      if (tensors.put(name, tensor) != null) {
        throw new IllegalArgumentException("has two tensors named `" + name + "`");
      }
    }
    return new GgufHeader(
        file, input.order(), metadata, List.copyOf(tensors.values()), input.position());
  }

  /** The value of a key that must be a count, if the file has it. */
  int count(String key, int otherwise) {
    String value = metadata.get(key);
    if (value != null && !value.matches("[0-9]{1,9}")) {
      throw new IllegalArgumentException(
          "the key `%s` should be a whole number under a billion, and is `%s`"
              .formatted(key, value));
    }
    return value == null ? otherwise : Integer.parseInt(value);
  }

  private static long entryCount(GgufInput input, String entries) throws IOException {
    long count = input.count(entries);
    if (count > MAX_ENTRIES) {
      throw new IllegalArgumentException(
          "claims %s %s, and the most is %s".formatted(count, entries, MAX_ENTRIES));
    }
    return count;
  }

  private static TensorInfo readTensorInfo(String name, GgufInput input) throws IOException {
    long axes = input.unsigned(Integer.BYTES);
    if (axes > Shapes.MAX_AXES) {
      throw new IllegalArgumentException(
          "has %s axes, and the most is %s".formatted(axes, Shapes.MAX_AXES));
    }
    var shape = new ArrayList<Long>();
    for (int axis = 0; axis < axes; axis++) {
      shape.addFirst(input.size());
    }
    return new TensorInfo(name, shape, input.unsigned(Integer.BYTES), input.unsigned(Long.BYTES));
  }
}
