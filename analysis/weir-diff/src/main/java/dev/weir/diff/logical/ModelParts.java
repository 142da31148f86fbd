package dev.weir.diff.logical;

import static dev.weir.diff.logical.Distribution.rankOf;

import dev.weir.diff.join.ModelTensors;
import dev.weir.diff.set.RunSetup;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What all ranks dumped of the model in one step, by the name of the logical tensor. Of the
 * gradients that a rank accumulates for one update, only the last has a value of its own.
 */
final class ModelParts {
  /** The dumps of one tensor, and for a gradient, those of the passes before the last. */
  record Parts(List<TensorEntry> current, List<TensorEntry> superseded) {}

  private record Holder(int rank, String parameter) {}

  private final Map<String, Parts> byName = new LinkedHashMap<>();

  /** Sorts one step's tensors, which are in execution order. */
  ModelParts(List<TensorEntry> entries, RunSetup setup) {
    var updates = new HashMap<Holder, Integer>();
    var latest = new LinkedHashMap<Holder, TensorEntry>();
    for (TensorEntry entry : entries) {
      Holder holder = holderOf(entry);
      int update = updates.getOrDefault(holder, 0);
      if (entry.provenance().role() == TensorRole.GRADIENT) {
        TensorEntry previous = latest.put(holder, entry);
        Parts parts = partsOf(TensorNames.gradientOf(holder.parameter, update + 1L));
        if (previous != null) {
          parts.superseded.add(previous);
        }
      } else if (entry.provenance().role() == TensorRole.UPDATED) {
        addGradient(holder, latest.remove(holder), update, setup);
        updates.put(holder, update + 1);
        partsOf(entry.name()).current.add(entry);
      } else {
        boolean applied = ModelTensors.isAppliedGradient(entry);
        String gradient = TensorNames.gradientOf(holder.parameter, update + 1L);
        partsOf(applied ? appliedName(gradient) : entry.name()).current.add(entry);
      }
    }
    latest.forEach(
        (holder, entry) -> addGradient(holder, entry, updates.getOrDefault(holder, 0), setup));
  }

  /** The parameter that a value, a gradient, an update or a piece of state belongs to. */
  static String parameterOf(String name) {
    return TensorNames.isOptimizerState(name)
        ? TensorNames.ownerOfState(name)
        : TensorNames.withoutLastCounter(TensorNames.baseOf(name));
  }

  /** The name of a gradient as the optimizer saw it. */
  static String appliedName(String gradient) {
    String counter = gradient.substring(TensorNames.withoutLastCounter(gradient).length());
    return TensorNames.appliedGradientOf(TensorNames.baseOf(gradient)) + counter;
  }

  /** Whether an operator is one that takes a gradient's norm, as clipping does. */
  static boolean takesNorm(String operator) {
    return operator.endsWith("norm") || operator.equals("pow") || operator.equals("sqrt");
  }

  static boolean isGradient(String name) {
    return TensorNames.withoutLastCounter(name).endsWith(".grad");
  }

  List<String> names() {
    return List.copyOf(byName.keySet());
  }

  /** The parts of a tensor, which are empty if the step has none. */
  Parts of(String name) {
    return byName.getOrDefault(name, new Parts(List.of(), List.of()));
  }

  private void addGradient(Holder holder, @Nullable TensorEntry last, int update, RunSetup setup) {
    if (last != null) {
      partsOf(TensorNames.gradientOf(holder.parameter, update + 1L))
          .current
          .add(asSeen(last, setup));
    }
  }

  /** Nothing reduces a gradient that DDP has left unreduced, so each rank steps with its own. */
  private static TensorEntry asSeen(TensorEntry gradient, RunSetup setup) {
    boolean unreduced =
        gradient.shard() != null
            && gradient.shard().layout().partialDimensions().contains("data")
            && setup.of(gradient).parallelism().data().stream()
                .anyMatch(group -> group.kind().equals("ddp"));
    return unreduced
        ? new TensorEntry(
            gradient.name(), gradient.position(), gradient.content(), gradient.provenance())
        : gradient;
  }

  private Parts partsOf(String name) {
    return byName.computeIfAbsent(name, _ -> new Parts(new ArrayList<>(), new ArrayList<>()));
  }

  private static Holder holderOf(TensorEntry entry) {
    return new Holder(rankOf(entry), parameterOf(entry.name()));
  }
}
