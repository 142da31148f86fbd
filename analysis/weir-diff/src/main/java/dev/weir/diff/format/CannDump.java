package dev.weir.diff.format;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.protobuf.ProtoMessage;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * Reads the file that Ascend's CANN dumps for one operator: a header, the inputs and the outputs.
 */
public final class CannDump {
  private static final long MAX_HEADER_BYTES = 16 << 20;

  /** The device pads a tensor to an alignment of at most this many bytes. */
  private static final long MAX_PADDING_BYTES = 512;

  // Protobuf field numbers: of the header, and then of an input or an output.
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
   * Reads a dump. Its tensors have names such as {@code input.0} and {@code output.0}, and keep the
   * device's layout.
   */
  public static TensorFileContents read(Path file) throws IOException {
    return MalformedFileException.whileReading(
        file, () -> new CannDump(FileStorage.of(file)).read());
  }

  private TensorFileContents read() throws IOException {
    long length = take(Long.BYTES).bytes().getLong();
    if (length > MAX_HEADER_BYTES) {
      throw new IllegalArgumentException(
          "claims a header of " + length + " bytes, and the most is 16 MiB");
    }
    var header = new ProtoMessage(take(length).bytes());
    add("input", header.messages(INPUTS), INPUT_SIZE);
    add("output", header.messages(OUTPUTS), OUTPUT_SIZE);
    contents.skip(
        TensorFileContents.EXTRA_BYTES,
        "follows the operator's last output",
        List.of(take(file.size() - position)));
    return contents;
  }

  private void add(String role, List<ProtoMessage> tensors, int sizeField) throws IOException {
    for (int i = 0; i < tensors.size(); i++) {
      ProtoMessage tensor = tensors.get(i);
      String name = role + "." + i;
      List<Long> shape = tensor.message(SHAPE).numbers(1);
      // An omitted optional argument has no bytes, and must not become an empty tensor.
      if (tensor.number(sizeField) != 0 || shape.contains(0L)) {
        contents
            .tensors()
            .add(
                MalformedFileException.withContext(
                    name, () -> readTensor(name, tensor, shape, take(tensor.number(sizeField)))));
      }
    }
  }

  /** Drops the device's padding, and records any longer excess as skipped. */
  private TensorFileContents.FileTensor readTensor(
      String name, ProtoMessage tensor, List<Long> shape, FileStorage bytes) {
    DataType type = TYPES.get(tensor.number(TYPE));
    if (type == null) {
      return new TensorFileContents.UnsupportedTensor(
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
    return new TensorFileContents.SupportedTensor(
        name, StoredTensor.packed(type, shape, bytes.slice(0, used)));
  }

  private FileStorage take(long bytes) {
    FileStorage taken = file.slice(position, bytes);
    position += bytes;
    return taken;
  }
}
