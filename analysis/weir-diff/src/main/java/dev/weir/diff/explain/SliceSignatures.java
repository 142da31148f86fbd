package dev.weir.diff.explain;

import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * A few random projections of each slice along one axis of a tensor.
 *
 * <p>An element's weights depend only on its position within its slice. So equal slices have equal
 * signatures wherever they lie, and the distance of two signatures estimates that of their slices.
 * Memory grows with the length of the axis, and not with the size of the tensor.
 */
final class SliceSignatures {
  /**
   * The longest axis. Matching takes about 256 bytes a slice, and may use a quarter of the heap.
   */
  private static final long MAX_SLICES = Math.min(1 << 19, Runtime.getRuntime().maxMemory() / 1024);

  /** The squared distances between larger sums could overflow. */
  private static final double MAX_SUM = 1e140;

  /** Each projection takes its weight from one byte of a hash. */
  private static final int PROJECTIONS = Long.BYTES;

  private final double[] sums;

  private SliceSignatures(double[] sums) {
    this.sums = sums;
  }

  /** Empty if the axis has one slice or too many, or if an element is not finite or is huge. */
  static Optional<SliceSignatures> of(StoredTensor tensor, int axis) throws IOException {
    List<Long> shape = tensor.shape();
    long slices = shape.get(axis);
    if (slices < 2 || slices > MAX_SLICES) {
      return Optional.empty();
    }
    long innerLength = Shapes.length(shape.subList(axis + 1, shape.size()));
    double[] sums = new double[(int) slices * PROJECTIONS];
    long outer = 0;
    long inner = 0;
    int slice = 0;
    try (var elements = new TensorReader(tensor, 0, tensor.length())) {
      while (elements.advance()) {
        for (int i = 0; i < elements.block.length; i++) {
          project(elements.block.real(i), outer + inner, sums, slice * PROJECTIONS);
          if (++inner == innerLength) {
            inner = 0;
            if (++slice == slices) {
              slice = 0;
              outer += innerLength;
            }
          }
        }
      }
    }
    boolean usable = Arrays.stream(sums).allMatch(sum -> Math.abs(sum) <= MAX_SUM);
    return usable ? Optional.of(new SliceSignatures(sums)) : Optional.empty();
  }

  int count() {
    return sums.length / PROJECTIONS;
  }

  /** The squared distance from one of these slices to one of the other's. */
  double distance(int slice, SliceSignatures other, int otherSlice) {
    double squares = 0;
    for (int k = 0; k < PROJECTIONS; k++) {
      double difference = sums[slice * PROJECTIONS + k] - other.sums[otherSlice * PROJECTIONS + k];
      squares += difference * difference;
    }
    return squares;
  }

  /** The total squared distance of slices {@code i} from the other's {@code i + shift}. */
  double distance(int from, int to, SliceSignatures other, int shift) {
    double squares = 0;
    for (int slice = from; slice < to; slice++) {
      squares += distance(slice, other, slice + shift);
    }
    return squares;
  }

  /** A hash that is equal for equal slices. */
  long hash(int slice) {
    long hash = 0;
    for (int k = 0; k < PROJECTIONS; k++) {
      hash = mix(hash + Double.doubleToLongBits(sums[slice * PROJECTIONS + k]));
    }
    return hash;
  }

  private static void project(double value, long position, double[] sums, int at) {
    long weights = mix(position);
    for (int k = 0; k < PROJECTIONS; k++) {
      sums[at + k] += value * ((byte) (weights >>> (Byte.SIZE * k)) + 0.5);
    }
  }

  /** SplitMix64's output function. */
  private static long mix(long value) {
    long bits = (value + 1) * 0x9E3779B97F4A7C15L;
    bits = (bits ^ (bits >>> 30)) * 0xBF58476D1CE4E5B9L;
    bits = (bits ^ (bits >>> 27)) * 0x94D049BB133111EBL;
    return bits ^ (bits >>> 31);
  }
}
