package dev.weir.diff.summary;

import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.DumpLayout.StepFolder;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.Overview;
import dev.weir.dump.format.TensorRole;
import dev.weir.dump.format.UniqueNames;
import java.io.IOException;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one process dumped in one step, as a few figures.
 *
 * @param process numbers the rank's processes from 1
 * @param figures a quantity that was not dumped is absent, and one with a NaN in it is NaN
 */
public record StepFigures(int step, int rank, int process, Map<Quantity, Double> figures) {
  /**
   * What is followed over the steps. All but the loss are the L2 norm of their tensors together.
   */
  public enum Quantity {
    /** The mean of the step's losses. */
    LOSS,
    /** The parameters' gradients, after the step's last backward pass. */
    GRADIENTS,
    PARAMETERS,
    /** The outputs of all modules. */
    ACTIVATIONS,
    /** The tensors that the program dumped under names of its own. */
    OTHERS
  }

  /** Takes a step's tensors in execution order. */
  static final class Builder {
    private final Map<Quantity, Map<String, Double>> values = new EnumMap<>(Quantity.class);

    void add(IndexEntry entry, Overview overview, StepMeter meter) throws IOException {
      Quantity quantity = quantityOf(entry);
      Double value = quantity == null ? null : valueOf(quantity, entry, overview, meter);
      if (quantity != null && value != null) {
        // An accumulated gradient replaces the one of the backward pass before it.
        String key =
            quantity == Quantity.GRADIENTS
                ? TensorNames.withoutLastCounter(entry.name())
                : entry.name();
        values.computeIfAbsent(quantity, _ -> new HashMap<>()).put(key, value);
      }
    }

    StepFigures build(StepFolder folder) {
      var figures = new EnumMap<Quantity, Double>(Quantity.class);
      values.forEach((quantity, each) -> figures.put(quantity, combine(quantity, each.values())));
      return new StepFigures(folder.step(), folder.rank(), folder.process(), figures);
    }
  }

  private static double combine(Quantity quantity, Collection<Double> values) {
    // Math.hypot would let an infinity hide a NaN.
    if (values.contains(Double.NaN)) {
      return Double.NaN;
    }
    return quantity == Quantity.LOSS
        ? values.stream().reduce(0.0, Double::sum) / values.size()
        : values.stream().reduce(0.0, Math::hypot);
  }

  private static @Nullable Quantity quantityOf(IndexEntry entry) {
    TensorRole role = entry.provenance().role();
    if (role == null) {
      String name = UniqueNames.withoutSuffixes(entry.name());
      if (name.equals("loss")) {
        return Quantity.LOSS;
      }
      return name.matches("(?s).*(weight|bias)s?\\.grad") ? Quantity.GRADIENTS : Quantity.OTHERS;
    }
    return switch (role) {
      case LOSS -> Quantity.LOSS;
      case GRADIENT -> Quantity.GRADIENTS;
      case PARAMETER -> Quantity.PARAMETERS;
      case OUTPUT -> Quantity.ACTIVATIONS;
      default -> null;
    };
  }

  private static @Nullable Double valueOf(
      Quantity quantity, IndexEntry entry, Overview overview, StepMeter meter) throws IOException {
    if (overview.nonFinite().nan() > 0) {
      return Double.NaN;
    }
    boolean mayBeMasked = quantity == Quantity.ACTIVATIONS || quantity == Quantity.OTHERS;
    if (overview.nonFinite().positive() > 0) {
      return Double.POSITIVE_INFINITY;
    }
    if (overview.nonFinite().negative() > 0 && !mayBeMasked) {
      return quantity == Quantity.LOSS ? Double.NEGATIVE_INFINITY : Double.POSITIVE_INFINITY;
    }
    return quantity == Quantity.LOSS ? meter.meanOf(entry) : Double.valueOf(overview.norm());
  }
}
