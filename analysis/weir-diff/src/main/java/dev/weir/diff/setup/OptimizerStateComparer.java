package dev.weir.diff.setup;

import dev.weir.diff.Verdict;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.SetupDifference.Effect;
import dev.weir.diff.result.SetupDifference.Kind;
import dev.weir.diff.set.StepSetup.OptimizerState;
import dev.weir.diff.set.StepSetup.ParameterGroup;
import dev.weir.diff.set.StepSetup.ParameterSetup;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Finds optimizer state that one run lacks, has reset, or has taken another number of steps with.
 * Other differences in its values are inherited from the gradients, and so are no part of a set-up.
 */
final class OptimizerStateComparer {
  private static final String STATE = ".state.";

  private OptimizerStateComparer() {}

  static List<SetupDifference> compare(PairedStep step) throws IOException {
    var differences = new ArrayList<SetupDifference>();
    for (Map.Entry<String, ParameterSetup> parameter : step.expected.parameters().entrySet()) {
      String name = parameter.getKey();
      ParameterSetup expected = parameter.getValue();
      ParameterSetup actual = step.actual.parameters().get(step.actualParameter(name));
      ParameterGroup group = expected.group();
      if (actual == null
          || group == null
          || actual.group() == null
          || !HyperparameterComparer.isSameAlgorithm(group, actual.group())
          || !differs(expected.state(), actual.state())) {
        continue;
      }
      boolean used = expected.updated() && actual.updated() && step.hasUpdateOf(name);
      differences.add(
          step.difference(
              Kind.OPTIMIZER_STATE,
              used ? Effect.RESULT : Effect.UNKNOWN,
              group.toString(),
              "state",
              describe(expected.state()),
              describe(actual.state())));
    }
    if (differences.isEmpty()) {
      differences.addAll(zeroedTensors(step));
    }
    return differences;
  }

  private static boolean differs(OptimizerState expected, OptimizerState actual) {
    return expected.isInitial() != actual.isInitial()
        || (expected.steps() != null
            && actual.steps() != null
            && !expected.steps().equals(actual.steps()));
  }

  private static String describe(OptimizerState state) {
    if (state.isInitial()) {
      return "empty";
    }
    Long steps = state.steps();
    return steps == null
        ? String.join(", ", new TreeSet<>(state.keys()))
        : "from " + steps + (steps == 1 ? " step" : " steps");
  }

  /** The kinds of state, such as {@code exp_avg}, that are zero for every parameter of one run. */
  private static List<SetupDifference> zeroedTensors(PairedStep step) throws IOException {
    var byKey = new LinkedHashMap<String, List<Difference>>();
    for (Difference each : step.tensors) {
      int at = each.name().lastIndexOf(STATE);
      if (each.isPaired()
          && at >= 0
          && each.provenanceEntry().provenance().role() == TensorRole.STATE) {
        byKey
            .computeIfAbsent(each.name().substring(at + STATE.length()), _ -> new ArrayList<>())
            .add(each);
      }
    }
    var differences = new ArrayList<SetupDifference>();
    for (Map.Entry<String, List<Difference>> kind : byKey.entrySet()) {
      List<Difference> tensors = kind.getValue();
      if (tensors.stream().allMatch(each -> each.verdict() == Verdict.IDENTICAL)) {
        continue;
      }
      boolean expectedZero = allZero(tensors, Difference::expected);
      if (expectedZero != allZero(tensors, Difference::actual)) {
        String name = tensors.getFirst().name();
        ParameterGroup group =
            step.expected.groupOf(name.substring(0, name.lastIndexOf(STATE))).orElse(null);
        // In a narrow type, the squares of small gradients round to zero, so this is not certain.
        differences.add(
            step.difference(
                Kind.OPTIMIZER_STATE,
                tensors.stream().allMatch(OptimizerStateComparer::hasOneType)
                    ? Effect.RESULT
                    : Effect.UNKNOWN,
                group == null ? null : group.toString(),
                kind.getKey(),
                expectedZero ? "all zeros" : "not zero",
                expectedZero ? "not zero" : "all zeros"));
      }
    }
    return differences;
  }

  private static boolean hasOneType(Difference pair) {
    return pair.expected() != null
        && pair.actual() != null
        && pair.expected().content() instanceof TensorEntry.Numeric expected
        && pair.actual().content() instanceof TensorEntry.Numeric actual
        && expected.type() == actual.type();
  }

  private static boolean allZero(
      List<Difference> tensors, Function<Difference, @Nullable TensorEntry> side)
      throws IOException {
    for (Difference each : tensors) {
      TensorEntry entry = side.apply(each);
      if (entry == null
          || !(entry.content() instanceof TensorEntry.Numeric values)
          || values instanceof TensorEntry.Incomplete) {
        return false;
      }
      var summary = values.statistics(_ -> {}).summary();
      boolean finite = summary.nonFinite() == null || summary.nonFinite().all() == 0;
      if (summary.norm() == null || summary.norm() != 0 || !finite) {
        return false;
      }
    }
    return true;
  }
}
