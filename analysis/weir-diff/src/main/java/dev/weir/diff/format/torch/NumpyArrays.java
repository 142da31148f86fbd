package dev.weir.diff.format.torch;

import static dev.weir.diff.format.torch.TorchTensors.numbers;
import static dev.weir.diff.format.torch.TorchTensors.optional;

import dev.weir.diff.file.ElementType;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.pickle.PickleValue;
import dev.weir.diff.file.pickle.PickledBytes;
import dev.weir.tensor.data.NarrowType;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.StridedLayout;
import java.io.IOException;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;

/** Builds tensors from pickled numpy arrays. Their bytes stay in the file. */
final class NumpyArrays {
  /** An array's state is: version, shape, dtype, whether it is in Fortran order, and data. */
  private static final int STATE_SIZE = 5;

  private final PickledBytes bytes;

  NumpyArrays(PickledBytes bytes) {
    this.bytes = bytes;
  }

  static boolean isArray(Object value) {
    return calls(value, "_reconstruct") || calls(value, "_frombuffer");
  }

  static boolean isScalar(Object value) {
    return calls(value, "scalar");
  }

  /** The one object of an array with no axes, or the list of a vector of arrays. */
  static Optional<Object> objectsOf(Object value) {
    List<Object> state =
        isArray(value) ? PickleValue.itemsOf(((PickleValue) value).state) : List.of();
    if (state.size() != STATE_SIZE) {
      return Optional.empty();
    }
    int axes = numbers(state.get(1)).size();
    List<Object> objects = PickleValue.itemsOf(state.getLast());
    if (axes == 0 && objects.size() == 1) {
      return Optional.of(objects.getFirst());
    }
    return axes == 1 && objects.stream().allMatch(NumpyArrays::isArray)
        ? Optional.of(state.getLast())
        : Optional.empty();
  }

  StoredTensor array(PickleValue array) {
    if (calls(array, "_frombuffer")) {
      return fromBuffer(array.arguments);
    }
    List<Object> state = PickleValue.itemsOf(array.state);
    if (state.size() != STATE_SIZE) {
      throw UnsupportedTensorException.ofKind("a numpy array with a state of its own");
    }
    List<Long> shape = checkedShape(state.get(1));
    boolean fortran = state.get(3).equals(true) || state.get(3).equals(1L);
    return view(state.get(2), shape, Shapes.strides(shape, fortran), state.getLast());
  }

  /** The value of a scalar, if it is a number. */
  Optional<String> scalarText(PickleValue scalar) throws IOException {
    try {
      StoredTensor number =
          view(optional(scalar.arguments, 0), List.of(), List.of(), optional(scalar.arguments, 1));
      return Optional.of(number.at(0).text(number.type()));
    } catch (UnsupportedTensorException _) {
      return Optional.empty();
    }
  }

  /** Protocol 5 gives data, dtype, shape and order. The order K adds a permutation of the axes. */
  private StoredTensor fromBuffer(List<Object> arguments) {
    Object order = optional(arguments, 3);
    List<Long> shape = checkedShape(optional(arguments, 2));
    List<Long> strides = Shapes.strides(shape, order.equals("F"));
    if (order.equals("K") && optional(arguments, 4) instanceof PickleValue permutation) {
      List<Long> axes = numbers(permutation);
      if (!axes.stream()
          .sorted()
          .toList()
          .equals(LongStream.range(0, shape.size()).boxed().toList())) {
        throw new IllegalArgumentException("the order of its axes is damaged");
      }
      shape = axes.stream().map(Long::intValue).map(shape::get).toList();
      strides = axes.stream().map(Long::intValue).map(strides::get).toList();
    }
    return view(arguments.get(1), shape, strides, arguments.getFirst());
  }

  private StoredTensor view(Object dtype, List<Long> shape, List<Long> strides, Object data) {
    if (!(dtype instanceof PickleValue described) || !calls(described, "dtype")) {
      throw UnsupportedTensorException.ofKind("a numpy array of an unknown type");
    }
    // A dtype's state is: version, byte order, subarray, the names of its fields, and more.
    List<Object> state = PickleValue.itemsOf(described.state);
    if (optional(state, 3) instanceof PickleValue) {
      throw new UnsupportedTensorException(
          "is a structured array, and Weir reads arrays of plain numbers");
    }
    String typeName = typeNameOf(optional(described.arguments, 0));
    ElementType type = ElementType.ofNumpy(typeName).orElseThrow(() -> unsupported(typeName));
    ByteOrder order =
        optional(state, 1).equals(">") ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
    StoredTensor stored =
        StoredTensor.of(
            type.stored(),
            shape,
            bytes.of(data, Shapes.length(shape) * type.stored().bytes()),
            new StridedLayout(0, strides, order, false, false, null));
    NarrowType narrow = type.narrow();
    return narrow == null ? stored : narrow.onePerByte(stored);
  }

  /** numpy's own types are given by codes such as {@code f4}, and those of ml_dtypes by class. */
  private static String typeNameOf(Object type) {
    return switch (type) {
      case PickleValue.GlobalName scalarClass -> scalarClass.name();
      case String code -> code;
      default -> "unknown";
    };
  }

  private static UnsupportedTensorException unsupported(String typeName) {
    if (typeName.matches("[SU][0-9]+")) {
      return new UnsupportedTensorException(TensorFileContents.STRINGS);
    }
    return typeName.matches("O[0-9]+")
        ? new UnsupportedTensorException("is a numpy array of objects, and no tensor")
        : UnsupportedTensorException.ofType(typeName);
  }

  private static List<Long> checkedShape(Object value) {
    List<Long> shape = numbers(value);
    var _ = Shapes.length(shape);
    return shape;
  }

  /** numpy 2 moved its functions, so only the package is checked. */
  private static boolean calls(Object value, String function) {
    return value instanceof PickleValue call
        && call.callee instanceof PickleValue.GlobalName(String module, String name)
        && name.equals(function)
        && module.startsWith("numpy");
  }
}
