package dev.weir.diff.file;

import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Reads what Ascend's CANN dumps of one operator: a header, its inputs, and its outputs. */
public final class CannDump {
  private static final long MAX_HEADER_BYTES = 16 << 20;

  /** The device aligns a tensor's bytes to no more than this. */
  private static final long MAX_PADDING_BYTES = 512;

  // The fields of the header, and of an input or an output.
  private static final int OUTPUTS = 3;
  private static final int INPUTS = 4;
  private static final int TYPE = 1;
  private static final int SHAPE = 3;
  private static final int INPUT_SIZE = 5;
  private static final int OUTPUT_SIZE = 6;

  private static final Map<Long, DataType> TYPES =
      Map.ofEntries(
          Map.entry(1L, DataType.FLOAT32),
          Map.entry(2L, DataType.FLOAT16),
          Map.entry(3L, DataType.INT8),
          Map.entry(4L, DataType.UINT8),
          Map.entry(5L, DataType.INT16),
          Map.entry(6L, DataType.UINT16),
          Map.entry(7L, DataType.INT32),
          Map.entry(8L, DataType.INT64),
          Map.entry(9L, DataType.UINT32),
          Map.entry(10L, DataType.UINT64),
          Map.entry(11L, DataType.BOOL),
          Map.entry(12L, DataType.FLOAT64),
          Map.entry(27L, DataType.BFLOAT16));

  private final FileStorage file;
  private final TensorFileContents contents = new TensorFileContents();
  private long position;

  private CannDump(FileStorage file) {
    this.file = file;
  }

  /**
   * The members are named as {@code input.0} and {@code output.0}, and keep the device's layout.
   */
  public static TensorFileContents read(Path file) throws IOException {
    return MalformedFileException.in(file, () -> new CannDump(FileStorage.of(file)).read());
  }

  private TensorFileContents read() throws IOException {
    long length = take(Long.BYTES).bytes().getLong();
    if (length > MAX_HEADER_BYTES) {
      throw new IllegalArgumentException(
          "claims a header of " + length + " bytes, and the most is 16 MiB");
    }
    var header = new Proto(take(length).bytes());
    add("input", header.messages(INPUTS), INPUT_SIZE);
    add("output", header.messages(OUTPUTS), OUTPUT_SIZE);
    contents.skip(
        TensorFileContents.EXTRA_BYTES,
        "follows the operator's last output",
        List.of(take(file.size() - position)));
    return contents;
  }

  private void add(String role, List<Proto> tensors, int sizeField) throws IOException {
    for (int i = 0; i < tensors.size(); i++) {
      Proto tensor = tensors.get(i);
      String name = role + "." + i;
      List<Long> shape = tensor.message(SHAPE).numbers(1);
      // An optional argument that was not given has no bytes, and is no empty tensor.
      if (tensor.number(sizeField) != 0 || shape.contains(0L)) {
        contents
            .members()
            .add(
                MalformedFileException.within(
                    name, () -> member(name, tensor, shape, take(tensor.number(sizeField)))));
      }
    }
  }

  /** The device may pad the bytes. */
  private TensorFileContents.Member member(
      String name, Proto tensor, List<Long> shape, FileStorage bytes) {
    DataType type = TYPES.get(tensor.number(TYPE));
    if (type == null) {
      return new TensorFileContents.Unreadable(
          name,
          "has CANN's type " + tensor.number(TYPE) + ", which Weir does not read",
          new RawBytes("CANN " + tensor.number(TYPE) + " " + shape, List.of(bytes)));
    }
    long used = Math.min(bytes.size(), Shapes.length(shape) * type.bytes());
    if (bytes.size() - used >= MAX_PADDING_BYTES) {
      contents.skip(
          name + "/" + TensorFileContents.EXTRA_BYTES,
          "is more than the tensor's shape takes",
          List.of(bytes.slice(used, bytes.size() - used)));
    }
    return new TensorFileContents.Found(
        name, StoredTensor.packed(type, shape, bytes.slice(0, used)));
  }

  private FileStorage take(long bytes) {
    FileStorage taken = file.slice(position, bytes);
    position += bytes;
    return taken;
  }
}
