package dev.weir.diff.assess;

import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Decides at which rows a tensor is compared. A token that is near a tie goes to another expert,
 * and shifts that expert's other rows. A padded position holds whatever an attention kernel leaves
 * there.
 */
final class RowPairer {
  private static final int MAX_MASK_LENGTH = 1 << 24;

  private record Key(@Nullable Integer step, @Nullable Integer rank, String name) {}

  private final Map<Key, RowPairing> ofOutputs = new HashMap<>();
  private @Nullable TensorNode paddingMask;

  /** Notes a tensor, after it has been judged. */
  void add(TensorNode node) {
    if (node.rows != null && node.role == TensorRole.OUTPUT) {
      ofOutputs.put(keyOf(node, node.name()), node.rows);
    }
    if (node.role == TensorRole.INPUT
        && node.name().contains("mask")
        && node.isIntegral()
        && node.shape().size() == 2
        && node.length() <= MAX_MASK_LENGTH) {
      paddingMask = node;
    }
  }

  /** The rows that a tensor takes over from its sources, or a gradient from its tensor, if any. */
  @Nullable RowPairing inheritedRows(TensorNode node) {
    if (node.isIntegral() || node.role == TensorRole.GRADIENT) {
      return null;
    }
    if (node.role == TensorRole.OUTPUT_GRADIENT) {
      String output = TensorNames.baseOf(node.name());
      RowPairing forward = ofOutputs.get(keyOf(node, output));
      if (forward != null && forward.fits(node)) {
        return forward;
      }
    }
    for (TensorNode source : node.derivation().sources().reversed()) {
      if (source.rows != null && source.routed == node.routed && source.rows.fits(node)) {
        return source.rows;
      }
    }
    return null;
  }

  /** Whether a row of the tensor has enough values to be told from the others. */
  static boolean canRecogniseRows(TensorNode node) {
    return node.hasElements() && !node.isIntegral() && node.shape().size() > 1;
  }

  /** The rows of a routed tensor that both runs have, if they can be recognised. */
  @Nullable RowPairing routedRows(TensorNode node) throws IOException {
    if (!canRecogniseRows(node)) {
      return null;
    }
    RowPairing found = RowPairing.byValue(node);
    return found != null && found.expectedRows().length > 0 && found.fits(node) ? found : null;
  }

  /** The positions of a tensor that the step's padding mask keeps, if it has one that fits. */
  @Nullable RowPairing unpaddedRows(TensorNode node) {
    TensorNode mask = paddingMask;
    if (mask == null || !mask.hasElements() || !mayBePadded(node)) {
      return null;
    }
    double[] flags = mask.elements(Side.EXPECTED).values().toDoubleArray();
    // PyTorch's own layers mark the padding, and other libraries mark the tokens.
    boolean marksPadding = mask.name().contains("padding");
    int[] kept =
        IntStream.range(0, flags.length).filter(i -> (flags[i] == 0) == marksPadding).toArray();
    RowPairing rows = RowPairing.keeping(kept, flags.length);
    return kept.length > 0 && kept.length < flags.length && rows.fits(node) ? rows : null;
  }

  /** Whether the step has a padding mask whose shape is that of the tensor's leading axes. */
  boolean mayBePadded(TensorNode node) {
    TensorNode mask = paddingMask;
    return mask != null
        && mask.isInStepOf(node)
        && Objects.equals(mask.difference.position().rank(), node.difference.position().rank())
        && node.shape().size() >= 3
        && node.shape().subList(0, 2).equals(mask.shape());
  }

  private static Key keyOf(TensorNode node, String name) {
    return new Key(node.step(), node.difference.position().rank(), name);
  }
}
