package dev.weir.diff.setup;

import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.SetupDifference.Effect;
import dev.weir.diff.result.SetupDifference.Kind;
import dev.weir.diff.set.SetupValue;
import dev.weir.diff.set.StepSetup;
import dev.weir.diff.set.StepSetup.ParameterGroup;
import dev.weir.diff.set.StepSetup.ParameterSetup;
import dev.weir.diff.set.StepSetup.Treatment;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Compares the optimizer and the hyperparameters that each parameter gets, so that groups may be
 * split or ordered differently.
 */
final class HyperparameterComparer {
  private static final Set<String> FORMULA =
      Set.of(
          "alpha",
          "amsgrad",
          "betas",
          "centered",
          "dampening",
          "eps",
          "lr",
          "lr_decay",
          "maximize",
          "momentum",
          "nesterov",
          "rho",
          "weight_decay");

  private static final Set<String> IMPLEMENTATION =
      Set.of("capturable", "differentiable", "foreach", "fused");

  /** PyTorch's optimizers, of which no two compute the same but Adam and AdamW. */
  private static final Set<String> KNOWN_OPTIMIZERS =
      Set.of(
          "Adadelta",
          "Adagrad",
          "Adam",
          "Adamax",
          "AdamW",
          "NAdam",
          "RAdam",
          "RMSprop",
          "Rprop",
          "SGD");

  private static final String DECOUPLED = "decoupled_weight_decay";

  private record GroupPair(ParameterGroup expected, ParameterGroup actual) {}

  private HyperparameterComparer() {}

  /** What a difference between two values of a hyperparameter changes. */
  static Effect effectOf(String name, SetupValue expected, SetupValue actual) {
    if (IMPLEMENTATION.contains(name)) {
      return Effect.ROUNDING;
    }
    boolean bothGiven = expected.value() != null && actual.value() != null;
    return bothGiven && FORMULA.contains(name) ? Effect.RESULT : Effect.UNKNOWN;
  }

  /** Whether two groups' optimizers keep the same state. */
  static boolean isSameAlgorithm(ParameterGroup expected, ParameterGroup actual) {
    return expected.optimizer().equals(actual.optimizer()) || (isAdam(expected) && isAdam(actual));
  }

  static List<SetupDifference> compare(PairedStep step) {
    var differences = new ArrayList<SetupDifference>();
    var groupWasUsed = new LinkedHashMap<GroupPair, Boolean>();
    boolean comparable = optimizesOnlySharedParameters(step);
    for (Map.Entry<String, ParameterSetup> parameter : step.expected.parameters().entrySet()) {
      String name = parameter.getKey();
      ParameterSetup expected = parameter.getValue();
      ParameterSetup actual = step.actual.parameters().get(step.actualParameter(name));
      if (actual == null) {
        continue;
      }
      boolean used = (expected.updated() || actual.updated()) && step.hasUpdateOf(name);
      if (expected.updated() != actual.updated()) {
        boolean excluded = isExcluded(expected) || isExcluded(actual);
        differences.add(
            step.difference(
                Kind.HYPERPARAMETER,
                used && comparable && excluded ? Effect.RESULT : Effect.UNKNOWN,
                name,
                SetupComparer.UPDATED_BY,
                updater(expected),
                updater(actual)));
      }
      if (expected.group() != null && actual.group() != null) {
        groupWasUsed.merge(
            new GroupPair(expected.group(), actual.group()), used, Boolean::logicalOr);
      }
    }
    groupWasUsed.forEach((pair, used) -> differences.addAll(compare(step, pair, used)));
    return differences;
  }

  private static List<SetupDifference> compare(PairedStep step, GroupPair pair, boolean used) {
    ParameterGroup expected = pair.expected();
    ParameterGroup actual = pair.actual();
    var differences = new ArrayList<SetupDifference>();
    if (!expected.optimizer().equals(actual.optimizer())) {
      differences.add(
          step.difference(
              Kind.HYPERPARAMETER,
              used && isOtherFormula(expected, actual) ? Effect.RESULT : Effect.UNKNOWN,
              expected.toString(),
              "class",
              expected.optimizer(),
              actual.optimizer()));
    }
    Map<String, SetupValue> own = expected.hyperparameters();
    Map<String, SetupValue> theirs = actual.hyperparameters();
    var none = new SetupValue(null);
    for (String name : SetupComparer.changedNames(own, theirs)) {
      if (name.equals(DECOUPLED) && !expected.optimizer().equals(actual.optimizer())) {
        continue;
      }
      Effect effect = effectOf(name, own.getOrDefault(name, none), theirs.getOrDefault(name, none));
      // Another optimizer may give the same name another meaning.
      boolean certain = used && isSameAlgorithm(expected, actual);
      differences.add(
          step.difference(
              Kind.HYPERPARAMETER,
              effect == Effect.RESULT && !certain ? Effect.UNKNOWN : effect,
              expected.toString(),
              name,
              own.get(name),
              theirs.get(name)));
    }
    return differences;
  }

  private static boolean isOtherFormula(ParameterGroup expected, ParameterGroup actual) {
    if (isAdam(expected) && isAdam(actual)) {
      return expected.number("weight_decay").orElse(0) != 0
          && decouplesDecay(expected) != decouplesDecay(actual);
    }
    return KNOWN_OPTIMIZERS.contains(expected.optimizer())
        && KNOWN_OPTIMIZERS.contains(actual.optimizer());
  }

  private static boolean isAdam(ParameterGroup group) {
    return group.optimizer().equals("Adam") || group.optimizer().equals("AdamW");
  }

  private static boolean decouplesDecay(ParameterGroup group) {
    return group.optimizer().equals("AdamW") || group.number(DECOUPLED).orElse(0) != 0;
  }

  /**
   * False if an optimizer holds tensors that the other run lacks. They may be float32 copies or
   * flattened shards, through which it updates parameters that it does not hold.
   */
  private static boolean optimizesOnlySharedParameters(PairedStep step) {
    var shared = new HashSet<String>();
    for (Map.Entry<String, ParameterSetup> own : step.expected.parameters().entrySet()) {
      String actualName = step.actualParameter(own.getKey());
      if (step.actual.parameters().containsKey(actualName)) {
        shared.add(actualName);
      } else if (own.getValue().updated()) {
        return false;
      }
    }
    return shared.containsAll(updatedParameters(step.actual));
  }

  private static List<String> updatedParameters(StepSetup setup) {
    return setup.parameters().entrySet().stream()
        .filter(each -> each.getValue().updated())
        .map(Map.Entry::getKey)
        .toList();
  }

  /** A gradient of None is no sure sign, since the other run's may be zeros. */
  private static boolean isExcluded(ParameterSetup parameter) {
    return parameter.treatment() == Treatment.FROZEN
        || parameter.treatment() == Treatment.UNOPTIMIZED;
  }

  private static String updater(ParameterSetup parameter) {
    return switch (parameter.treatment()) {
      case UPDATED -> String.valueOf(parameter.group());
      case NO_GRADIENT -> "nothing (no gradient)";
      case STEP_SKIPPED -> "nothing (the GradScaler skipped the step)";
      case UNOPTIMIZED -> "nothing (in no optimizer)";
      case FROZEN -> "nothing (frozen)";
    };
  }
}
