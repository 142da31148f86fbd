package dev.weir.dump.format;

import dev.weir.tensor.data.Summary;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Counts the tensors that hold a NaN or an infinity, and finds the first. Not thread-safe. */
public final class NonFiniteFinder {
  private @Nullable NonFiniteTensors found;

  /** Creates a finder that has seen no tensors. */
  public NonFiniteFinder() {}

  /**
   * Whether a tensor's NaNs and infinities are worth telling of. Negative infinity is how a mask
   * hides a score, so it counts only in a loss or a gradient. A module's buffer may start at either
   * infinity, as a running minimum does.
   */
  public static boolean isNews(Provenance provenance, Summary.NonFinite elements) {
    return switch (provenance.role()) {
      case STATE -> false;
      case BUFFER -> elements.nan() > 0;
      case LOSS, GRADIENT, OUTPUT_GRADIENT -> elements.all() > 0;
      case null, default -> elements.nan() + elements.positive() > 0;
    };
  }

  /**
   * Adds a tensor. Tensors may come in any order.
   *
   * @param order its position in its step
   * @param elements null if they are not known
   */
  public void add(
      @Nullable Integer step,
      @Nullable Integer rank,
      long order,
      String name,
      Provenance provenance,
      Summary.@Nullable NonFinite elements) {
    if (elements != null && isNews(provenance, elements)) {
      var one = new NonFiniteTensors(1, step, rank, order, name, siteOf(provenance), elements);
      found = found == null ? one : found.and(one);
    }
  }

  /** Empty if no tensor so far is worth telling of. */
  public Optional<NonFiniteTensors> result() {
    return Optional.ofNullable(found);
  }

  /** The line that computed a tensor says more than the line that dumped it. */
  private static List<String> siteOf(Provenance provenance) {
    Provenance.Producer producer = provenance.producer();
    return producer == null || producer.site().isEmpty() ? provenance.site() : producer.site();
  }
}
