package dev.weir.diff.setup;

import dev.weir.diff.Verdict;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.SetupDifference.Effect;
import dev.weir.diff.result.SetupDifference.Kind;
import dev.weir.diff.set.SetupValue;
import dev.weir.diff.set.TensorSet;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Lists what differs between the set-ups of two runs, or of two checkpoints. */
public final class SetupComparer {
  /** The name of the difference, whose owner is a parameter, that only one run updates it. */
  public static final String UPDATED_BY = "updated by";

  private static final List<Effect> MOST_SERIOUS_FIRST =
      List.of(Effect.RESULT, Effect.UNKNOWN, Effect.ROUNDING);

  /** What a difference is about. Only the first step and rank in which it differs is listed. */
  private record Subject(Kind kind, Effect effect, @Nullable String owner, String name) {}

  private SetupComparer() {}

  /**
   * The differences in the steps that have paired tensors, those that change results first. A step
   * whose set-up only one run has yields none.
   *
   * @param aligned the runs' tensors, whose pairs show which steps, modules and parameters match
   */
  public static List<SetupDifference> compare(
      TensorSet expected, TensorSet actual, List<Difference> aligned) throws IOException {
    var all = new ArrayList<>(CheckpointComparer.compare(expected.items(), actual.items()));
    for (PairedStep step : PairedStep.of(expected.setup(), actual.setup(), aligned)) {
      all.addAll(HyperparameterComparer.compare(step));
      all.addAll(OptimizerStateComparer.compare(step));
      all.addAll(ModuleComparer.compare(step));
      all.addAll(randomStates(step));
      all.addAll(settings(step));
      all.addAll(versions(step));
    }
    var first = new LinkedHashMap<Subject, SetupDifference>();
    for (SetupDifference each : all) {
      first.putIfAbsent(new Subject(each.kind(), each.effect(), each.owner(), each.name()), each);
    }
    return first.values().stream()
        .sorted(Comparator.comparingInt(each -> MOST_SERIOUS_FIRST.indexOf(each.effect())))
        .toList();
  }

  /** The names that both maps have, with values that do not match. */
  static List<String> changedNames(
      Map<String, SetupValue> expected, Map<String, SetupValue> actual) {
    return expected.entrySet().stream()
        .filter(own -> !own.getValue().matches(actual.getOrDefault(own.getKey(), own.getValue())))
        .map(Map.Entry::getKey)
        .toList();
  }

  /** Generators are often unseeded, which is of no interest while the tensors are identical. */
  private static List<SetupDifference> randomStates(PairedStep step) {
    if (step.tensors.stream().allMatch(each -> each.verdict() == Verdict.IDENTICAL)) {
      return List.of();
    }
    Map<String, SetupValue> expected = step.expected.randomStates();
    Map<String, SetupValue> actual = step.actual.randomStates();
    return changedNames(expected, actual).stream()
        .map(
            generator ->
                step.difference(
                    Kind.RANDOM_STATE,
                    Effect.UNKNOWN,
                    generator,
                    "random state",
                    expected.get(generator),
                    actual.get(generator)))
        .toList();
  }

  private static List<SetupDifference> settings(PairedStep step) {
    Map<String, SetupValue> expected = new LinkedHashMap<>(step.expected.settings());
    Map<String, SetupValue> actual = new LinkedHashMap<>(step.actual.settings());
    expected.put("loss_scale", new SetupValue(step.expected.lossScale()));
    actual.put("loss_scale", new SetupValue(step.actual.lossScale()));
    return changedNames(expected, actual).stream()
        .map(
            name ->
                step.difference(
                    Kind.SETTING,
                    name.equals("PYTHONHASHSEED") ? Effect.UNKNOWN : Effect.ROUNDING,
                    null,
                    name,
                    expected.get(name),
                    actual.get(name)))
        .toList();
  }

  private static List<SetupDifference> versions(PairedStep step) {
    var names = new LinkedHashSet<>(step.expected.versions().keySet());
    names.addAll(step.actual.versions().keySet());
    var differences = new ArrayList<SetupDifference>();
    for (String name : names) {
      SetupValue expected = step.expected.versions().get(name);
      SetupValue actual = step.actual.versions().get(name);
      if (expected == null || !expected.equals(actual)) {
        differences.add(
            step.difference(Kind.VERSION, Effect.ROUNDING, null, name, expected, actual));
      }
    }
    return differences;
  }
}
