package dev.weir.runtime.kernelcheck;

import dev.weir.runtime.Kernel;
import dev.weir.tensor.DataType;
import dev.weir.trace.ValueRange;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The range of a floating-point buffer's elements. */
final class ElementScan {
  private final ValueRange range;
  private boolean sawPoison;
  private boolean keptNonFinite;

  /**
   * Scans a buffer.
   *
   * @param before an output's earlier contents. A NaN or an infinity that was there already is left
   *     out, since the kernel may not have written that element
   * @param poisons whether to leave out the NaNs with which kernel check fills new memory
   */
  ElementScan(
      Kernel.Parameter parameter,
      MemorySegment elements,
      @Nullable MemorySegment before,
      boolean poisons) {
    DataType type = parameter.type();
    double min = Double.POSITIVE_INFINITY;
    double max = Double.NEGATIVE_INFINITY;
    for (long at = 0; at < elements.byteSize(); at += type.bytes()) {
      long bits = FloatBits.read(elements, at, type);
      double value = FloatBits.decode(type, bits);
      // In the fnuz types, the poison's bits are an ordinary number.
      if (poisons && bits == CheckedContext.POISON && Double.isNaN(value)) {
        sawPoison = true;
      } else if (!Double.isFinite(value)
          && before != null
          && FloatBits.read(before, at, type) == bits) {
        keptNonFinite = true;
      } else {
        min = Math.min(min, value);
        max = Math.max(max, value);
      }
    }
    List<Long> shape = List.of(elements.byteSize() / type.bytes());
    range = new ValueRange(parameter.name(), type.toString(), shape, min, max);
  }

  static boolean isFloating(DataType type) {
    return FloatBits.isFloating(type);
  }

  /** It is unmeasured if every element was left out. */
  ValueRange range() {
    return range;
  }

  boolean sawPoison() {
    return sawPoison;
  }

  boolean keptNonFinite() {
    return keptNonFinite;
  }
}
