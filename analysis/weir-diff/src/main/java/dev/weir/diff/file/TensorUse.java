package dev.weir.diff.file;

import dev.weir.tensor.data.StoredTensor;

/**
 * What a stored tensor is for in its model. An export has tensors that its source lacks, and holds
 * others in another form, so pairing needs this. A tensor is always listed as it is stored.
 */
public sealed interface TensorUse {
  /** A weight, or a tensor about which its file says nothing. */
  TensorUse VALUE = new Value();

  /** A constant of a graph, such as a shape, or a quantization's scale or zero point. */
  TensorUse CONSTANT = new Constant();

  /** See {@link #VALUE}. */
  record Value() implements TensorUse {}

  /** See {@link #CONSTANT}. */
  record Constant() implements TensorUse {}

  /**
   * The codes of a quantized weight.
   *
   * @param dequantized the values that they stand for, in the shape of the weight
   * @param suffix what the quantizer added to the weight's name, which may be nothing
   * @param mayBeTransposed whether the quantizer may have transposed the weight, and kept its name
   */
  record Codes(StoredTensor dequantized, String suffix, boolean mayBeTransposed)
      implements TensorUse {
    /** Creates codes in their weight's layout. */
    public Codes(StoredTensor dequantized, String suffix) {
      this(dequantized, suffix, false);
    }
  }
}
