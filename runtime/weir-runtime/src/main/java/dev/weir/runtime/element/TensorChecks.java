package dev.weir.runtime.element;

import dev.weir.tensor.DataType;
import dev.weir.tensor.Tensor;
import dev.weir.tensor.data.Floats;

/** Checks that a tensor can be copied into a buffer. */
public final class TensorChecks {
  private TensorChecks() {}

  /** Rejects a tensor whose type or number of elements is not the buffer's. */
  public static void requireFit(Tensor tensor, DataType type, long length, Object buffer) {
    if (tensor.type() != type) {
      throw new IllegalArgumentException(
          "cannot copy a tensor of %s into %s; %s"
              .formatted(tensor.type(), buffer, remedy(tensor.type(), type)));
    }
    if (tensor.length() != length) {
      throw new IllegalArgumentException(
          "cannot copy a tensor of %s elements (%s) into %s; use a buffer or a slice of that length"
              .formatted(tensor.length(), tensor, buffer));
    }
  }

  private static String remedy(DataType from, DataType to) {
    if (from.isComplex()) {
      return "no buffer is complex, so call tensor.copyTo(view.segment()) on a host buffer with two floats for each element";
    }
    return Floats.isFloat(from) && Floats.isFloat(to)
        ? "convert it with tensor.to(" + to.name() + ")"
        : "use a buffer of %s, since tensor.to(type) converts only between floating-point types"
            .formatted(from);
  }
}
