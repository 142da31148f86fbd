package dev.weir.diff.align;

import static dev.weir.diff.align.StepTensors.leafOf;
import static dev.weir.diff.align.StepTensors.moduleOf;
import static dev.weir.diff.align.WeightMatcher.isMatrixParameter;

import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Links the weights of one step as a mapping says, with their gradients, updates and state. */
final class WeightAligner {
  /** A module with more weights is a collection, in which a place says nothing. */
  private static final int MAX_OWN_WEIGHTS = 256;

  private final StepPair step;
  private final Alignment alignment;
  private final ModuleMapping mapping;
  private final TensorDistance distance;
  private final Set<String> taken = new HashSet<>();

  WeightAligner(
      StepPair step, Alignment alignment, ModuleMapping mapping, TensorDistance distance) {
    this.step = step;
    this.alignment = alignment;
    this.mapping = mapping;
    this.distance = distance;
    mapping.weights.values().forEach(weight -> taken.add(weight.name()));
  }

  void align() throws IOException {
    for (TensorEntry weight : step.expected.weights) {
      if (!mapping.weights.containsKey(weight.name())) {
        mapByName(weight);
      }
    }
    for (TensorEntry weight : step.expected.weights) {
      if (!mapping.weights.containsKey(weight.name())) {
        mapByValue(weight);
      }
      ModuleMapping.Weight mapped = mapping.weights.get(weight.name());
      TensorEntry counterpart = mapped == null ? null : step.actual.named(mapped.name());
      if (mapped != null && counterpart != null) {
        link(weight, counterpart, mapped.transposed());
      }
    }
  }

  /** Maps a weight to the one of the same name in its module's counterpart. */
  private void mapByName(TensorEntry weight) throws IOException {
    Link named = alignment.ofExpected(weight);
    if (named != null
        && moduleOf(named.actual()).equals(mapping.actualOf(moduleOf(weight)))
        && StepPair.hasPlainValues(named.actual())
        && !taken.contains(named.actual().name())) {
      map(weight, named.actual());
    } else if (!moduleOf(weight).isEmpty()) {
      for (TensorEntry candidate : candidatesFor(weight)) {
        if (leafOf(candidate.name()).equals(leafOf(weight.name()))) {
          map(weight, candidate);
        }
      }
    }
  }

  /** Tells a norm's {@code gamma} from its {@code beta}, which as constants match no module. */
  private void mapByValue(TensorEntry weight) throws IOException {
    if (moduleOf(weight).isEmpty() && weight.provenance().role() == null) {
      return; // unrelated files in a folder
    }
    var equal = new ArrayList<TensorEntry>();
    for (TensorEntry candidate : candidatesFor(weight)) {
      if (distance.between(weight, candidate) <= WeightMatcher.EQUAL) {
        equal.add(candidate);
      }
    }
    if (equal.size() == 1) {
      map(weight, equal.getFirst());
    }
  }

  private List<TensorEntry> candidatesFor(TensorEntry weight) {
    String module = mapping.actualOf(moduleOf(weight));
    List<TensorEntry> own = module == null ? List.of() : step.actual.weightsOf(module);
    return own.size() > MAX_OWN_WEIGHTS
        ? List.of()
        : own.stream().filter(each -> !taken.contains(each.name())).toList();
  }

  private void map(TensorEntry weight, TensorEntry counterpart) throws IOException {
    boolean mayBeTransposed =
        isMatrixParameter(weight)
            && isMatrixParameter(counterpart)
            && !(weight.numeric().shape().equals(counterpart.numeric().shape())
                && step.expected
                    .classOf(moduleOf(weight))
                    .equals(step.actual.classOf(moduleOf(counterpart))));
    boolean transposed =
        mayBeTransposed
            && distance.between(weight, counterpart) > WeightMatcher.EQUAL
            && distance.of(WeightMatcher.transposed(weight, counterpart)) <= WeightMatcher.EQUAL;
    mapping.weights.put(weight.name(), new ModuleMapping.Weight(counterpart.name(), transposed));
    taken.add(counterpart.name());
  }

  private void link(TensorEntry weight, TensorEntry counterpart, boolean transposed) {
    Set<Inference> renamed =
        alignment.areLinked(weight, counterpart) ? Set.of() : Set.of(Inference.RENAMED);
    alignment.addUnlessLinked(linkOf(weight, counterpart, transposed).with(renamed));
    Map<String, TensorEntry> others = step.actual.derivedFrom(counterpart);
    step.expected
        .derivedFrom(weight)
        .forEach(
            (suffix, derived) -> {
              TensorEntry other = others.get(suffix);
              if (other != null) {
                alignment.addUnlessLinked(linkOf(derived, other, transposed).with(renamed));
              } else if (!renamed.isEmpty()) {
                alignment.remove(alignment.ofExpected(derived));
              }
            });
  }

  private static Link linkOf(TensorEntry expected, TensorEntry actual, boolean transposed) {
    return transposed && actual.numeric().shape().size() == 2
        ? WeightMatcher.transposed(expected, actual)
        : Link.of(expected, actual);
  }
}
