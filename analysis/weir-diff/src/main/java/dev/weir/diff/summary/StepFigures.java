package dev.weir.diff.summary;

import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import dev.weir.dump.format.UniqueNames;
import dev.weir.tensor.data.Scalar;
import dev.weir.tensor.data.Summary;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What one rank dumped in one step, as a few figures.
 *
 * @param figures a quantity that was not dumped is absent, and one with a NaN in it is NaN
 */
public record StepFigures(int step, int rank, Map<Quantity, Double> figures) {
  /** What is followed over the steps. All but the loss are the L2 norm of their tensors together. */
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

  /** The figures of each rank that has some of a step's tensors, given with their statistics. */
  static List<StepFigures> ofEachRank(int step, List<TensorEntry> tensors, List<Summary> summaries) {
    var ranks = new TreeMap<Integer, Map<Quantity, Map<String, Double>>>();
    for (int i = 0; i < tensors.size(); i++) {
      TensorEntry tensor = tensors.get(i);
      Quantity quantity = quantityOf(tensor);
      Double value = quantity == null ? null : valueOf(quantity, tensor, summaries.get(i));
      if (quantity != null && value != null) {
        // An accumulated gradient replaces the one of the backward pass before it.
        String key =
            quantity == Quantity.GRADIENTS
                ? tensor.name().replaceFirst("#[0-9]+$", "")
                : tensor.name();
        ranks
            .computeIfAbsent(
                Objects.requireNonNullElse(tensor.position().rank(), 0),
                _ -> new EnumMap<>(Quantity.class))
            .computeIfAbsent(quantity, _ -> new HashMap<>())
            .put(key, value);
      }
    }
    return ranks.entrySet().stream().map(rank -> of(step, rank.getKey(), rank.getValue())).toList();
  }

  private static StepFigures of(int step, int rank, Map<Quantity, Map<String, Double>> values) {
    var figures = new EnumMap<Quantity, Double>(Quantity.class);
    values.forEach((quantity, each) -> figures.put(quantity, combine(quantity, each.values())));
    return new StepFigures(step, rank, figures);
  }

  private static double combine(Quantity quantity, Collection<Double> values) {
    return quantity == Quantity.LOSS
        ? values.stream().mapToDouble(each -> each).sum() / values.size()
        : values.stream().reduce(0.0, Math::hypot);
  }

  private static @Nullable Quantity quantityOf(TensorEntry tensor) {
    TensorRole role = tensor.provenance().role();
    if (role == null) {
      String name = UniqueNames.withoutSuffixes(tensor.name());
      if (name.equals("loss")) {
        return Quantity.LOSS;
      }
      return name.endsWith(".grad") && !name.contains("output") ? Quantity.GRADIENTS : Quantity.OTHERS;
    }
    return switch (role) {
      case LOSS -> Quantity.LOSS;
      case GRADIENT -> Quantity.GRADIENTS;
      case PARAMETER -> Quantity.PARAMETERS;
      case OUTPUT -> Quantity.ACTIVATIONS;
      default -> null;
    };
  }

  /** A mask's infinities are no fault, so they are left out of all but losses and gradients. */
  private static @Nullable Double valueOf(Quantity quantity, TensorEntry tensor, Summary summary) {
    Summary.NonFinite counts = summary.nonFinite();
    if (tensor.numeric().type().isIntegral()) {
      return null;
    }
    if (counts != null && counts.nan() > 0) {
      return Double.NaN;
    }
    boolean mayBeMasked = quantity == Quantity.ACTIVATIONS || quantity == Quantity.OTHERS;
    if (counts != null && counts.infinite() > 0 && !mayBeMasked) {
      return Double.POSITIVE_INFINITY;
    }
    if (quantity != Quantity.LOSS) {
      return summary.norm();
    }
    Scalar sum = summary.sum();
    long length = tensor.numeric().shape().stream().reduce(1L, (a, b) -> a * b);
    return sum == null || length == 0 ? null : sum.real() / length;
  }
}
