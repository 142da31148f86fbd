package dev.weir.diff.logical;

import dev.weir.diff.join.DividedRun;
import dev.weir.diff.join.EvaluationPasses;
import dev.weir.diff.set.RunSetup;
import dev.weir.diff.set.StepSetup;
import dev.weir.diff.set.StepSetup.ModuleSetup;
import dev.weir.diff.set.StepSetup.ParameterSetup;
import dev.weir.diff.set.TensorEntry;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Makes one set-up of each step from those of its ranks. Where ranks disagree about a module or a
 * parameter, it keeps what differs from the other run, since that may be a cause.
 */
final class SetupMerger {
  private SetupMerger() {}

  /** The set-ups of a run, all under rank 0. */
  static Map<RunSetup.Key, StepSetup> merge(DividedRun run, DividedRun other) {
    Map<RunSetup.Key, List<StepSetup>> others = bySteps(other);
    var merged = new HashMap<RunSetup.Key, StepSetup>();
    bySteps(run)
        .forEach(
            (key, ranks) -> {
              int step = key.step() - run.firstStep() + other.firstStep();
              List<StepSetup> theirs = others.get(new RunSetup.Key(step, 0, key.prefix()));
              StepSetup reference =
                  theirs == null ? StepSetup.UNKNOWN : merge(theirs, StepSetup.UNKNOWN);
              merged.put(key, merge(ranks, reference));
            });
    return merged;
  }

  static StepSetup withModel(
      StepSetup setup, Map<String, ModuleSetup> modules, Map<String, ParameterSetup> parameters) {
    return new StepSetup(
        setup.versions(),
        setup.settings(),
        setup.randomStates(),
        setup.lossScales(),
        modules,
        parameters,
        setup.parallelism());
  }

  private static StepSetup merge(List<StepSetup> ranks, StepSetup reference) {
    var modules = new LinkedHashMap<String, ModuleSetup>();
    var parameters = new LinkedHashMap<String, ParameterSetup>();
    for (StepSetup rank : ranks) {
      rank.modules()
          .forEach(
              (path, module) -> modules.merge(path, module, unlike(reference.modules().get(path))));
      rank.parameters()
          .forEach(
              (name, parameter) ->
                  parameters.merge(
                      name,
                      parameter,
                      // A sharded optimizer leaves each parameter to one rank.
                      (one, next) ->
                          one.updated() == next.updated()
                              ? unlike(reference.parameters().get(name)).apply(one, next)
                              : one.updated() ? one : next));
    }
    // One rank that computes in a coarser type rounds what all of them then share.
    StepSetup first =
        ranks.stream()
            .filter(each -> each.coarsestPrecision().isPresent())
            .findFirst()
            .orElse(ranks.getFirst());
    return withModel(first, modules, parameters);
  }

  private static <T> BinaryOperator<T> unlike(@Nullable T reference) {
    return (one, next) -> one.equals(reference) ? next : one;
  }

  private static Map<RunSetup.Key, List<StepSetup>> bySteps(DividedRun run) {
    Map<RunSetup.Key, List<TensorEntry>> entries =
        run.entries().stream()
            .collect(
                Collectors.groupingBy(
                    each ->
                        new RunSetup.Key(
                            Distribution.stepOf(each),
                            Distribution.rankOf(each),
                            each.processPrefix())));
    var steps = new HashMap<RunSetup.Key, List<StepSetup>>();
    run.setup().steps().entrySet().stream()
        .sorted(Comparator.comparingInt(each -> each.getKey().rank()))
        .forEach(
            each ->
                steps
                    .computeIfAbsent(
                        new RunSetup.Key(each.getKey().step(), 0, each.getKey().prefix()),
                        _ -> new ArrayList<>())
                    .add(
                        EvaluationPasses.comeFirst(entries.getOrDefault(each.getKey(), List.of()))
                            ? withoutModes(each.getValue())
                            : each.getValue()));
    return steps;
  }

  /** A module is described at its first call, so after a validation its mode is not known. */
  private static StepSetup withoutModes(StepSetup setup) {
    var modules = new LinkedHashMap<>(setup.modules());
    modules.values().removeIf(module -> !module.isNonZero("training"));
    return withModel(setup, modules, setup.parameters());
  }
}
