package dev.weir.tensor.data;

import dev.weir.tensor.DataType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * An element type of at most a byte that has no {@link DataType}. Its tensors are read as float32,
 * int8 or uint8, with an {@link Encoding} that has its name. Where codes share a byte, the first is
 * in the lowest bits.
 */
public enum NarrowType {
  FLOAT4_E2M1FN(4, DataType.FLOAT32),
  FLOAT6_E2M3FN(6, DataType.FLOAT32),
  FLOAT6_E3M2FN(6, DataType.FLOAT32),
  FLOAT8_E3M4(8, DataType.FLOAT32),
  FLOAT8_E4M3(8, DataType.FLOAT32),
  FLOAT8_E4M3B11FNUZ(8, DataType.FLOAT32),
  INT4(4, DataType.INT8),
  UINT4(4, DataType.UINT8),
  INT2(2, DataType.INT8),
  UINT2(2, DataType.UINT8);

  private final int bits;
  private final DataType decoded;

  NarrowType(int bits, DataType decoded) {
    this.bits = bits;
    this.decoded = decoded;
  }

  /** The type that ml_dtypes gives this name, if there is one. */
  public static Optional<NarrowType> named(String name) {
    return Arrays.stream(values()).filter(type -> type.toString().equals(name)).findFirst();
  }

  /** The size of one code. */
  public int bits() {
    return bits;
  }

  /**
   * Reads codes that fill each byte, in row-major order, as safetensors and ONNX store them.
   *
   * @throws IllegalArgumentException unless there are exactly as many bytes as the shape needs
   */
  public StoredTensor packed(List<Long> shape, Storage bytes) {
    long needed = Math.ceilDiv(Shapes.length(shape), codesPerByte());
    if (needed != bytes.size()) {
      throw new IllegalArgumentException(
          "%s %s takes %s bytes, and there are %s".formatted(this, shape, needed, bytes.size()));
    }
    return decode(
        StoredTensor.packed(DataType.UINT8, List.of(needed), bytes), codesPerByte(), shape);
  }

  /**
   * Reads a uint8 tensor, with any strides, whose last axis is packed, as in PyTorch's {@code
   * float4_e2m1fn_x2}. That axis of the result counts codes.
   */
  public StoredTensor packedAlongLastAxis(StoredTensor bytes) {
    var shape = new ArrayList<>(bytes.shape().isEmpty() ? List.of(1L) : bytes.shape());
    shape.set(shape.size() - 1, shape.getLast() * codesPerByte());
    return decode(bytes, codesPerByte(), shape);
  }

  /** Reads a uint8 tensor, with any strides, that has one code in each byte, as ml_dtypes does. */
  public StoredTensor onePerByte(StoredTensor bytes) {
    return decode(bytes, 1, bytes.shape());
  }

  /** The name that ml_dtypes uses, such as {@code int4}. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }

  private int codesPerByte() {
    if (Byte.SIZE % bits != 0) {
      throw new IllegalArgumentException(this + " has no standard packing");
    }
    return Byte.SIZE / bits;
  }

  private StoredTensor decode(StoredTensor bytes, int codesPerByte, List<Long> shape) {
    int[] table = new int[1 << bits];
    Arrays.setAll(table, this::decodedBits);
    var values =
        new CodeTableStorage(bytes, codesPerByte, table, decoded.bytes(), Shapes.length(shape));
    return StoredTensor.packed(decoded, shape, values).withEncoding(Encoding.named(toString()));
  }

  private int decodedBits(int code) {
    return switch (this) {
      case FLOAT4_E2M1FN -> floatBits(code, 1, 1);
      case FLOAT6_E2M3FN -> floatBits(code, 3, 1);
      case FLOAT6_E3M2FN -> floatBits(code, 2, 3);
      case FLOAT8_E3M4 -> floatBits(code, new Float8.SignedFormat(4, 3, 0x70, 0x7F));
      case FLOAT8_E4M3 -> floatBits(code, new Float8.SignedFormat(3, 7, 0x78, 0x7F));
      case FLOAT8_E4M3B11FNUZ -> floatBits(code, new Float8.SignedFormat(3, 11, 0x80, 0x80));
      case INT4, INT2 -> code << (Integer.SIZE - bits) >> (Integer.SIZE - bits);
      case UINT4, UINT2 -> code;
    };
  }

  private static int floatBits(int code, Float8.SignedFormat format) {
    return Float.floatToIntBits((float) format.decode(code));
  }

  private int floatBits(int code, int fractionBits, int bias) {
    int sign = 1 << (bits - 1);
    float size = (float) Float8.magnitude(code & ~sign, fractionBits, bias);
    return Float.floatToIntBits(code < sign ? size : -size);
  }
}
