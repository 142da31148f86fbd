package dev.weir.tensor.data;

import org.jspecify.annotations.Nullable;

/**
 * How a file holds a tensor whose type is not a {@code DataType}, such as int4 or Q4_K.
 *
 * @param name what reports print as the tensor's type
 * @param quantization null unless the tensor's values are those of scaled codes
 */
public record Encoding(String name, @Nullable Quantization quantization) {
  /** An encoding that only has a name, such as {@code int4} or {@code uint4}. */
  public static Encoding named(String name) {
    return new Encoding(name, null);
  }

  /** The encoding of dequantized values. */
  public static Encoding quantized(String name, Quantization quantization) {
    return new Encoding(name, quantization);
  }
}
