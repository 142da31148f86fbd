package dev.weir.diff.format.torch;

import static dev.weir.diff.format.torch.TorchTensors.numbers;
import static dev.weir.diff.format.torch.TorchTensors.optional;

import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorUse;
import dev.weir.diff.file.pickle.PickleValue;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.ConcatenatedStorage;
import dev.weir.tensor.data.Dequantizer;
import dev.weir.tensor.data.NarrowType;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.StridedLayout;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Builds the values of quantized tensors from the arguments of {@code _rebuild_qtensor}. */
final class QuantizedTensors {
  /** The index of the argument after storage, offset, shape and strides. */
  private static final int QUANTIZER = 4;

  private static final Pattern OUTPUT_PARAMETER = Pattern.compile("(.*)(?:scale|zero_point)");

  private QuantizedTensors() {}

  static StoredTensor rebuild(TorchTensors tensors, List<Object> arguments) {
    TorchStorage storage = TorchTensors.storageOf(arguments);
    String name = storage.className().replace("Storage", "").toLowerCase(Locale.ROOT);
    StoredTensor codes =
        switch (name) {
          case "qint8", "quint8", "qint32" ->
              tensors.strided(TorchTensors.typeNameOf(storage), arguments, PickleValue.OPAQUE);
          case "quint4x2" -> unpacked(tensors, arguments, NarrowType.UINT4, 2);
          case "quint2x4" -> unpacked(tensors, arguments, NarrowType.UINT2, 4);
          default -> throw UnsupportedTensorException.ofType(storage.className());
        };
    // The scheme, the scales, the zero points, and the axis of a scheme that is per channel.
    List<Object> quantizer = PickleValue.itemsOf(optional(arguments, QUANTIZER));
    String scheme =
        optional(quantizer, 0) instanceof PickleValue.GlobalName known ? known.name() : "";
    if (!scheme.matches("per_(tensor|channel)_affine(_float_qparams)?")) {
      throw UnsupportedTensorException.ofKind("quantized by an unknown scheme");
    }
    StoredTensor scales = parameters(tensors, optional(quantizer, 1));
    StoredTensor zeroPoints = parameters(tensors, optional(quantizer, 2));
    if (scheme.startsWith("per_tensor")) {
      return Dequantizer.perTensor(codes, scales, zeroPoints).values(name);
    }
    if (!(optional(quantizer, 3) instanceof Long axis)) {
      throw new IllegalArgumentException("the axis of its quantization is damaged");
    }
    return Dequantizer.perAxis(codes, scales, zeroPoints, axis).values(name);
  }

  /**
   * Marks the scale and the zero point that a quantized module keeps for its output as constants,
   * since the model that was quantized has neither.
   */
  static void markOutputParameters(List<TensorFileContents.FileTensor> tensors) {
    var scalars = new HashSet<String>();
    boolean quantized = false;
    for (TensorFileContents.FileTensor each : tensors) {
      if (each instanceof TensorFileContents.SupportedTensor(String name, StoredTensor tensor, _)) {
        // A layer that is quantized to float16 saves its weight as a plain tensor.
        quantized |= tensor.isQuantized() || name.contains("_packed_params");
        if (tensor.length() == 1) {
          scalars.add(name);
        }
      }
    }
    if (!quantized) {
      return;
    }
    tensors.replaceAll(
        each -> {
          Matcher name = OUTPUT_PARAMETER.matcher(each.name());
          return each instanceof TensorFileContents.SupportedTensor found
                  && name.matches()
                  && scalars.contains(name.group(1) + "scale")
                  && scalars.contains(name.group(1) + "zero_point")
              ? new TensorFileContents.SupportedTensor(
                  found.name(), found.tensor(), TensorUse.CONSTANT)
              : each;
        });
  }

  /** Reads a number, a tensor, or the list that early versions of PyTorch wrote. */
  private static StoredTensor parameters(TorchTensors tensors, Object value) {
    if (value instanceof PickleValue tensor && !tensor.callee.equals(PickleValue.OPAQUE)) {
      return tensors.part(tensor);
    }
    List<Object> items = value instanceof PickleValue list ? list.items : List.of(value);
    if (!items.stream().allMatch(Number.class::isInstance)) {
      throw new IllegalArgumentException("its scales or its zero points are damaged");
    }
    double[] numbers = items.stream().mapToDouble(item -> ((Number) item).doubleValue()).toArray();
    return StoredTensor.inMemory(
        DataType.FLOAT64, List.of((long) numbers.length), MemorySegment.ofArray(numbers));
  }

  /**
   * Codes that share bytes, lowest bits first, with no padding between rows. PyTorch takes a view's
   * offset in codes when it makes the view and in bytes when it reads it, so a view has no values
   * that could be relied on.
   */
  private static StoredTensor unpacked(
      TorchTensors tensors, List<Object> arguments, NarrowType type, int perByte) {
    List<Long> shape = numbers(arguments.get(2));
    long length = Shapes.length(shape);
    if (!arguments.get(1).equals(0L) || !isContiguous(shape, numbers(arguments.get(3)))) {
      throw UnsupportedTensorException.ofKind("a view of packed codes");
    }
    List<Long> bytes = List.of(Math.ceilDiv(length, perByte));
    StoredTensor packed =
        StoredTensor.of(
            DataType.UINT8,
            bytes,
            tensors.find(TorchTensors.storageOf(arguments)),
            StridedLayout.packed(bytes, ByteOrder.LITTLE_ENDIAN, false));
    // The storage may be longer, and what follows the codes is uninitialized.
    return type.packed(shape, new ConcatenatedStorage(List.of(packed), 0));
  }

  private static boolean isContiguous(List<Long> shape, List<Long> strides) {
    List<Long> packed = Shapes.strides(shape, false);
    return strides.size() == shape.size()
        && IntStream.range(0, shape.size())
            .allMatch(axis -> shape.get(axis) <= 1 || strides.get(axis).equals(packed.get(axis)));
  }
}
