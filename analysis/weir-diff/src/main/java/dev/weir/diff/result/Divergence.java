package dev.weir.diff.result;

import dev.weir.dump.format.Provenance.Producer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The first tensor that does not agree, and what is known about its producer's inputs.
 *
 * @param precedingCount the number of tensors before it
 * @param inputs the producer's inputs that were compared
 * @param uncomparedInputs the number of its inputs that were not
 * @param producerMismatch how the two runs produced it differently, if they did
 * @param concurrent the first divergences of ranks that do other work, and so may be as early
 */
public record Divergence(
    Difference difference,
    int precedingCount,
    List<Difference> inputs,
    int uncomparedInputs,
    @Nullable String producerMismatch,
    List<Difference> concurrent) {

  /** The operation that wrote the tensor, if that is known. */
  public @Nullable Producer producer() {
    return difference.provenanceEntry().provenance().producer();
  }

  /**
   * Whether the producer had the same arguments and agreeing inputs in both runs; null if unknown.
   */
  public @Nullable Boolean inputsAgreed() {
    if (producerMismatch != null || inputs.stream().anyMatch(input -> !input.verdict().agrees())) {
      return false;
    }
    boolean known = producer() != null && uncomparedInputs == 0;
    return known ? true : null;
  }
}
