package dev.weir.diff.align;

import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.IdentityHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Withdraws the tentative links that the values refute. Two tensors that are far apart, although
 * everything computed from them agrees, were never the same quantity: one run scales the queries,
 * say, where the other scales the scores.
 */
final class TentativeLinks {
  /** Errors above this are not round-off in any type, and say nothing of its level. */
  private static final double GROSS = 0x1p-4;

  /** How much smaller the errors downstream must be. */
  private static final double DROP = 10;

  /** How far above the earlier errors those downstream may be. */
  private static final double GROWTH = 4;

  private final StepPair step;
  private final Alignment alignment;
  private final TensorDistance distance;

  TentativeLinks(StepPair step, Alignment alignment, TensorDistance distance) {
    this.step = step;
    this.alignment = alignment;
    this.distance = distance;
  }

  void withdrawRefuted() throws IOException {
    if (step.actual.entries.stream().map(alignment::ofActual).noneMatch(this::isInDoubt)) {
      return;
    }
    double[] roundOff = roundOffLevels();
    Dataflow flow = step.actual.dataflow();
    // For each tensor, the largest error among the nearest pairs that are computed from it.
    var downstream = new IdentityHashMap<TensorEntry, Double>();
    for (int i = step.actual.entries.size() - 1; i >= 0; i--) {
      TensorEntry entry = step.actual.entries.get(i);
      Link link = alignment.ofActual(entry);
      Double error = downstream.get(entry);
      if (link != null && isInDoubt(link) && isRefuted(link, error, roundOff[i])) {
        alignment.remove(link);
      } else if (link != null && entry.provenance().role() != TensorRole.STATE) {
        error = distance.agrees(link) ? 0 : distance.of(link);
      }
      for (TensorEntry input : flow.inputsOf(entry)) {
        if (error != null) {
          downstream.merge(input, error, Math::max);
        }
      }
    }
  }

  private boolean isInDoubt(@Nullable Link link) {
    return link != null && link.tentative() && !distance.agrees(link);
  }

  private boolean isRefuted(Link link, @Nullable Double downstream, double roundOff)
      throws IOException {
    boolean isOperator = link.actual().provenance().isOperator();
    double error = distance.of(link);
    if (downstream == null) {
      // Inside a module, a result that reaches no pair is scratch work. Outside, it may be the aim.
      return isOperator && link.actual().provenance().module() != null && error > GROWTH * roundOff;
    }
    return (isOperator || error > GROSS)
        && error > DROP * downstream
        && downstream <= GROWTH * roundOff;
  }

  /** For each of the actual run's tensors, the largest error up to it that may be round-off. */
  private double[] roundOffLevels() throws IOException {
    double[] levels = new double[step.actual.entries.size()];
    double level = 0;
    for (int i = 0; i < levels.length; i++) {
      TensorEntry entry = step.actual.entries.get(i);
      TensorRole role = entry.provenance().role();
      Link link = alignment.ofActual(entry);
      levels[i] = Math.max(level, epsilonOf(entry, link));
      if (link != null && (role == TensorRole.OUTPUT || role == TensorRole.OUTPUT_GRADIENT)) {
        double error = distance.of(link);
        level = error <= GROSS ? Math.max(level, error) : level;
      }
    }
    return levels;
  }

  private static double epsilonOf(TensorEntry entry, @Nullable Link link) {
    return link == null || !StepPair.hasPlainValues(link.expected())
        ? 0
        : Math.max(epsilonOf(entry), epsilonOf(link.expected()));
  }

  private static double epsilonOf(TensorEntry entry) {
    return switch (entry.numeric().type()) {
      case BFLOAT16 -> 0x1p-9;
      case FLOAT16 -> 0x1p-12;
      default -> 0x1p-24;
    };
  }
}
