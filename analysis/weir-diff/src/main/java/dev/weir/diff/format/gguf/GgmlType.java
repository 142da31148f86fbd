package dev.weir.diff.format.gguf;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents.FileTensor;
import dev.weir.diff.file.TensorFileContents.SupportedTensor;
import dev.weir.diff.file.TensorFileContents.UnsupportedTensor;
import dev.weir.diff.format.gguf.GgufHeader.TensorInfo;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.nio.ByteOrder;
import java.util.List;

/** The type of a tensor in a GGUF file. */
sealed interface GgmlType {
  /**
   * A tensor's type.
   *
   * @param room the bytes from its start to the next tensor's, or to the end of the file
   */
  static GgmlType of(TensorInfo tensor, FileStorage room, int alignment) throws IOException {
    return switch (Math.clamp(tensor.type(), 0, Integer.MAX_VALUE)) {
      case 0 -> new Plain(DataType.FLOAT32);
      case 1 -> new Plain(DataType.FLOAT16);
      case 2 -> new Quantized(QuantizedType.Q4_0);
      case 3 -> new Quantized(QuantizedType.Q4_1);
      case 6 -> new Quantized(QuantizedType.Q5_0);
      case 7 -> new Quantized(QuantizedType.Q5_1);
      case 8 -> new Quantized(QuantizedType.Q8_0);
      case 9 -> formOfQ81(tensor.shape(), room, alignment);
      case 10 -> new Quantized(QuantizedType.Q2_K);
      case 11 -> new Quantized(QuantizedType.Q3_K);
      case 12 -> new Quantized(QuantizedType.Q4_K);
      case 13 -> new Quantized(QuantizedType.Q5_K);
      case 14 -> new Quantized(QuantizedType.Q6_K);
      case 15 -> new Quantized(QuantizedType.Q8_K);
      case 16 -> new Unread("IQ2_XXS", 256, 66);
      case 17 -> new Unread("IQ2_XS", 256, 74);
      case 18 -> new Unread("IQ3_XXS", 256, 98);
      case 19 -> new Unread("IQ1_S", 256, 50);
      case 20 -> new Quantized(QuantizedType.IQ4_NL);
      case 21 -> new Unread("IQ3_S", 256, 110);
      case 22 -> new Unread("IQ2_S", 256, 82);
      case 23 -> new Quantized(QuantizedType.IQ4_XS);
      case 24 -> new Plain(DataType.INT8);
      case 25 -> new Plain(DataType.INT16);
      case 26 -> new Plain(DataType.INT32);
      case 27 -> new Plain(DataType.INT64);
      case 28 -> new Plain(DataType.FLOAT64);
      case 29 -> new Unread("IQ1_M", 256, 56);
      case 30 -> new Plain(DataType.BFLOAT16);
      case 34 -> new Quantized(QuantizedType.TQ1_0);
      case 35 -> new Quantized(QuantizedType.TQ2_0);
      case 39 -> new Quantized(QuantizedType.MXFP4);
      case 40 -> new Unread("NVFP4", 64, 36);
      case 41 -> new Unread("Q1_0", 128, 18);
      case 42 -> new Unread("Q2_0", 64, 18);
      default -> new Unknown(tensor.type());
    };
  }

  /** How many bytes a tensor of this type has. */
  long bytes(List<Long> shape, long room);

  FileTensor read(TensorInfo tensor, Storage bytes, ByteOrder order);

  /** This type in a model that was quantized with an importance matrix. */
  default GgmlType withImportanceMatrix() {
    return this;
  }

  /** A type of whole bytes. */
  record Plain(DataType type) implements GgmlType {
    @Override
    public long bytes(List<Long> shape, long room) {
      return Shapes.length(shape) * type.bytes();
    }

    @Override
    public FileTensor read(TensorInfo tensor, Storage bytes, ByteOrder order) {
      return new SupportedTensor(
          tensor.name(), StoredTensor.packed(type, tensor.shape(), bytes, order, false));
    }
  }

  /** A quantized type that Weir decodes. */
  record Quantized(QuantizedType type, boolean weighted) implements GgmlType {
    Quantized(QuantizedType type) {
      this(type, false);
    }

    @Override
    public GgmlType withImportanceMatrix() {
      return new Quantized(type, true);
    }

    @Override
    public long bytes(List<Long> shape, long room) {
      return blocks(shape, type.name(), type.blockLength) * type.blockBytes;
    }

    @Override
    public FileTensor read(TensorInfo tensor, Storage bytes, ByteOrder order) {
      return type.supports(order)
          ? new SupportedTensor(
              tensor.name(), type.dequantize(tensor.shape(), bytes, order, weighted))
          : unsupported(tensor, "the type `" + type + "`", bytes, order);
    }
  }

  /** A quantized type of which Weir knows only the size. */
  record Unread(String name, int blockLength, int blockBytes) implements GgmlType {
    @Override
    public long bytes(List<Long> shape, long room) {
      return blocks(shape, name, blockLength) * blockBytes;
    }

    @Override
    public FileTensor read(TensorInfo tensor, Storage bytes, ByteOrder order) {
      return unsupported(tensor, "the type `" + name + "`", bytes, order);
    }
  }

  /** A type from a newer ggml or from a fork, whose tensor is taken to fill its room. */
  record Unknown(long id) implements GgmlType {
    @Override
    public long bytes(List<Long> shape, long room) {
      return Shapes.length(shape) == 0 ? 0 : Math.max(room, 1);
    }

    @Override
    public FileTensor read(TensorInfo tensor, Storage bytes, ByteOrder order) {
      return unsupported(tensor, "the ggml type " + id, bytes, order);
    }
  }

  /**
   * The gguf package still has Q8_1's older block of 40 bytes, with float32 scales. In a small
   * tensor the four more bytes of each block may fit where ggml's form has its padding.
   */
  private static GgmlType formOfQ81(List<Long> shape, FileStorage room, int alignment)
      throws IOException {
    var current = new Quantized(QuantizedType.Q8_1);
    var old = new Unread("Q8_1 with float32 scales", 32, 40);
    long end = current.bytes(shape, room.size());
    boolean isOld =
        room.size() >= old.bytes(shape, room.size())
            && !room.slice(end, room.size() - end).isPadding(alignment);
    return isOld ? old : current;
  }

  private static long blocks(List<Long> shape, String type, int blockLength) {
    long length = Shapes.length(shape);
    long row = shape.isEmpty() ? 1 : shape.getLast();
    if (row % blockLength != 0) {
      throw new IllegalArgumentException(
          "has rows of %s values, and %s needs a multiple of %s".formatted(row, type, blockLength));
    }
    return length / blockLength;
  }

  private static FileTensor unsupported(
      TensorInfo tensor, String type, Storage bytes, ByteOrder order) {
    String described = order == ByteOrder.BIG_ENDIAN ? type + " in big-endian order" : type;
    return new UnsupportedTensor(
        tensor.name(),
        "has " + described + ", which Weir does not read",
        new RawBytes(described + " " + tensor.shape(), List.of(bytes)));
  }
}
