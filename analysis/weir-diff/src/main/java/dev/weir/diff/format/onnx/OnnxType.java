package dev.weir.diff.format.onnx;

import dev.weir.diff.file.protobuf.ProtoMessage.WireType;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.NarrowType;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StoredTensor;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One of ONNX's numeric element types.
 *
 * @param type that of its elements, or uint8 if several share a byte
 * @param narrow null unless several elements share a byte
 */
record OnnxType(DataType type, @Nullable NarrowType narrow) {
  /** The fields of a TensorProto that hold values if {@code raw_data} does not. */
  enum TypedField {
    FLOAT_DATA(4, WireType.FIXED32),
    INT32_DATA(5, WireType.VARINT),
    INT64_DATA(7, WireType.VARINT),
    DOUBLE_DATA(10, WireType.FIXED64),
    UINT64_DATA(11, WireType.VARINT);

    final int number;
    final WireType wireType;

    TypedField(int number, WireType wireType) {
      this.number = number;
      this.wireType = wireType;
    }
  }

  static final long STRING = 8;

  private static final Map<Long, OnnxType> BY_NUMBER =
      Map.ofEntries(
          whole(1, DataType.FLOAT32),
          whole(2, DataType.UINT8),
          whole(3, DataType.INT8),
          whole(4, DataType.UINT16),
          whole(5, DataType.INT16),
          whole(6, DataType.INT32),
          whole(7, DataType.INT64),
          whole(9, DataType.BOOL),
          whole(10, DataType.FLOAT16),
          whole(11, DataType.FLOAT64),
          whole(12, DataType.UINT32),
          whole(13, DataType.UINT64),
          whole(14, DataType.COMPLEX64),
          whole(15, DataType.COMPLEX128),
          whole(16, DataType.BFLOAT16),
          whole(17, DataType.FLOAT8_E4M3FN),
          whole(18, DataType.FLOAT8_E4M3FNUZ),
          whole(19, DataType.FLOAT8_E5M2),
          whole(20, DataType.FLOAT8_E5M2FNUZ),
          packed(21, NarrowType.UINT4),
          packed(22, NarrowType.INT4),
          packed(23, NarrowType.FLOAT4_E2M1FN),
          whole(24, DataType.FLOAT8_E8M0FNU),
          packed(25, NarrowType.UINT2),
          packed(26, NarrowType.INT2));

  /** The type with a number in {@code TensorProto.DataType}, if Weir reads it. */
  static Optional<OnnxType> of(long number) {
    return Optional.ofNullable(BY_NUMBER.get(number));
  }

  TypedField typedField() {
    return switch (type) {
      case FLOAT32, COMPLEX64 -> TypedField.FLOAT_DATA;
      case FLOAT64, COMPLEX128 -> TypedField.DOUBLE_DATA;
      case INT64 -> TypedField.INT64_DATA;
      case UINT32, UINT64 -> TypedField.UINT64_DATA;
      default -> TypedField.INT32_DATA;
    };
  }

  /** How many of the raw bytes each number in the {@link #typedField} gives. */
  int bytesPerNumber() {
    return type.isComplex() ? type.bytes() / 2 : type.bytes();
  }

  /** The number of raw bytes in a tensor. */
  long bytesOf(List<Long> shape) {
    long length = Shapes.length(shape);
    return narrow == null ? length * type.bytes() : Math.ceilDiv(length * narrow.bits(), Byte.SIZE);
  }

  /** Views a tensor's raw bytes. */
  StoredTensor tensor(List<Long> shape, Storage raw) {
    return narrow == null ? StoredTensor.packed(type, shape, raw) : narrow.packed(shape, raw);
  }

  private static Map.Entry<Long, OnnxType> whole(long number, DataType type) {
    return Map.entry(number, new OnnxType(type, null));
  }

  private static Map.Entry<Long, OnnxType> packed(long number, NarrowType type) {
    return Map.entry(number, new OnnxType(DataType.UINT8, type));
  }
}
