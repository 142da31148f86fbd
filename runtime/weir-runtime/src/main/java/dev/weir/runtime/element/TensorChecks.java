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
      String remedy =
          Floats.isFloat(tensor.type()) && Floats.isFloat(type)
              ? "convert it with tensor.to(" + type.name() + ")"
              : "use a buffer of %s, since tensor.to(type) converts only between floating-point types"
                  .formatted(tensor.type());
      throw new IllegalArgumentException(
          "cannot copy a tensor of %s into %s; %s".formatted(tensor.type(), buffer, remedy));
    }
    if (tensor.length() != length) {
      throw new IllegalArgumentException(
          "cannot copy a tensor of %s elements (%s) into %s; use a buffer or a slice of that length"
              .formatted(tensor.length(), tensor, buffer));
    }
  }
}
