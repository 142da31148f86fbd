package dev.weir.diff.numerics;

import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Dequantizer;
import dev.weir.tensor.data.Encoding;
import dev.weir.tensor.data.NarrowType;
import dev.weir.tensor.data.Quantization;
import dev.weir.tensor.data.StoredTensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Two real tensors of one shape, of which one or both are quantized.
 *
 * @param axes for each of their axes, the axis of the tensors that were given. They are reordered
 *     so that blocks are read in their stored order.
 * @param unscaled whether both were given as narrow floats with no scale
 */
record QuantizedPair(
    StoredTensor expected, StoredTensor actual, List<Integer> axes, boolean unscaled) {
  /** Null unless quantization can explain a difference between the tensors. */
  static @Nullable QuantizedPair of(StoredTensor expected, StoredTensor actual) {
    StoredTensor one = withSteps(expected);
    StoredTensor other = withSteps(actual);
    if (!(one.isQuantized() || other.isQuantized())
        || one.type().isComplex()
        || other.type().isComplex()) {
      return null;
    }
    var axes = new ArrayList<>(IntStream.range(0, one.shape().size()).boxed().toList());
    boolean movable = !one.isRowSelection() && !other.isRowSelection();
    // A fitted bound is wrong in any other order, and an affine one is only slower.
    boolean followsActual =
        !one.isQuantized() || quantizationOf(other) instanceof Quantization.Fitted;
    for (int axis = 0; movable && axis < axes.size(); axis++) {
      for (int later = axis + 1; later < axes.size(); later++) {
        StoredTensor stored = followsActual ? other : one;
        if (stored.stride(later) > stored.stride(axis)) {
          one = one.swapped(axis, later);
          other = other.swapped(axis, later);
          Collections.swap(axes, axis, later);
        }
      }
    }
    return new QuantizedPair(one, other, axes, isNarrowFloat(expected) && isNarrowFloat(actual));
  }

  static StoredTensor withUnitScale(StoredTensor codes) {
    return Dequantizer.perTensor(codes, StoredTensor.scalar(1), null).values(codes.typeName());
  }

  /** Converts an index of these tensors to one of the tensors that were given. */
  List<Long> givenIndex(List<Long> index) {
    return IntStream.range(0, index.size())
        .mapToObj(axis -> index.get(axes.indexOf(axis)))
        .toList();
  }

  static @Nullable Quantization quantizationOf(StoredTensor tensor) {
    Encoding encoding = tensor.encoding();
    return encoding == null ? null : encoding.quantization();
  }

  /** The relative error that a source may have got from its type, since it was quantized. */
  static double roundoffOf(StoredTensor source) {
    DataType type = source.type();
    return switch (type) {
      case BFLOAT16 -> 0x1p-8;
      case FLOAT16 -> 0x1p-11;
      default -> new Tolerance.ByType().boundFor(type, DataType.FLOAT32).rtol() / 2;
    };
  }

  /** Whether both have the same quantization, so that their codes should be equal. */
  boolean isAlike() {
    return quantized().count() == 2 && expected.typeName().equals(actual.typeName());
  }

  /** The quantization's name, or both names. */
  String name() {
    return quantized().map(StoredTensor::typeName).distinct().collect(Collectors.joining(" and "));
  }

  /** The quantizations whose scales are fitted. */
  List<Quantization.Fitted> fitted() {
    return Stream.of(expected, actual)
        .flatMap(
            each ->
                quantizationOf(each) instanceof Quantization.Fitted own
                    ? Stream.of(own)
                    : Stream.empty())
        .toList();
  }

  /** The length of the longest blocks with fitted scales, or 1. */
  long fittedBlockLength() {
    return fitted().stream().mapToLong(Quantization::blockLength).max().orElse(1);
  }

  private Stream<StoredTensor> quantized() {
    return Stream.of(expected, actual).filter(StoredTensor::isQuantized);
  }

  /** A narrow float is so coarse that it is judged as a quantization with a scale of one. */
  private static StoredTensor withSteps(StoredTensor tensor) {
    return isNarrowFloat(tensor) ? withUnitScale(tensor) : tensor;
  }

  private static boolean isNarrowFloat(StoredTensor tensor) {
    return tensor.encoding() != null
        && !tensor.isQuantized()
        && tensor.type() == DataType.FLOAT32
        && NarrowType.named(tensor.typeName()).isPresent();
  }
}
