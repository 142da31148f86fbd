package dev.weir.diff.join;

import dev.weir.diff.join.JoinedRuns.Doubt;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.data.Shapes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * Joins the activations of two runs from their pieces. {@code docs/guides/sharded-training.md}
 * states the rules.
 */
public final class Joiner {
  private Joiner() {}

  /** Whether the runs divide a step into other numbers of passes. */
  public static boolean passesDiffer(DividedRun expected, DividedRun actual) {
    Map<Integer, List<TensorEntry>> others = stepsOf(actual, expected);
    for (Map.Entry<Integer, List<TensorEntry>> step : stepsOf(expected, expected).entrySet()) {
      List<TensorEntry> other = others.get(step.getKey());
      if (other != null) {
        StepLayout one = StepLayout.of(step.getValue(), expected.setup());
        StepLayout two = StepLayout.of(other, actual.setup());
        if (one.backwardPasses() != two.backwardPasses() || dividesCalls(one, two)) {
          return true;
        }
      }
    }
    return false;
  }

  /** Joins every tensor that {@link ModelTensors} does not include. */
  public static JoinedRuns join(DividedRun expected, DividedRun actual, OrderedExecutor executor)
      throws IOException {
    Map<Integer, List<TensorEntry>> expectedSteps = stepsOf(expected, expected);
    Map<Integer, List<TensorEntry>> actualSteps = stepsOf(actual, expected);
    var steps = new TreeSet<>(expectedSteps.keySet());
    steps.addAll(actualSteps.keySet());

    var expectedTensors = new ArrayList<LogicalTensor>();
    var actualTensors = new ArrayList<LogicalTensor>();
    var splits = new ArrayList<StepSplit>();
    var doubts = new ArrayList<Doubt>();
    boolean reordered = false;
    for (int step : steps) {
      List<TensorEntry> own = expectedSteps.getOrDefault(step, List.of());
      List<TensorEntry> other = actualSteps.getOrDefault(step, List.of());
      StepJoiner joiner = joinerOf(expected, own, actual, other);
      joiner.join(executor);
      expectedTensors.addAll(joiner.expectedTensors());
      actualTensors.addAll(joiner.actualTensors());
      reordered |= joiner.reordersRows();
      StepSplit split = joiner.split(step);
      if (split != null) {
        splits.add(split);
      }
      String omitted = joiner.omittedOutput();
      boolean hasGradients = has(own, TensorRole.GRADIENT) && has(other, TensorRole.GRADIENT);
      boolean hasUpdates = has(own, TensorRole.UPDATED) && has(other, TensorRole.UPDATED);
      if (split != null && Math.abs(split.excess() - 1) > 1e-9 && !hasGradients) {
        doubts.add(
            new Doubt(
                "the runs scale their losses differently in step %d, and no parameter's gradient shows whether that is made up for"
                    .formatted(step),
                "dump and compare the parameters' gradients too"));
      }
      if (omitted != null && !hasGradients && !hasUpdates) {
        doubts.add(
            new Doubt(
                "`%s` could not be joined from its pieces in step %d, and no gradient vouches for it"
                    .formatted(omitted, step),
                "dump the tensors themselves, with the same padding in every piece, or divide both"
                    + " runs alike"));
      }
    }
    List<String> notes =
        reordered
            ? List.of(
                "the runs hold the batch's rows in other orders, so they were paired by the inputs' values")
            : List.of();
    return new JoinedRuns(expectedTensors, actualTensors, notes, doubts, splits);
  }

  private static StepJoiner joinerOf(
      DividedRun expected, List<TensorEntry> own, DividedRun actual, List<TensorEntry> other)
      throws IOException {
    StepLayout one = StepLayout.of(own, expected.setup());
    StepLayout two = StepLayout.of(other, actual.setup());
    if (dividesCalls(one, two)) {
      one = one.withPassForEachCall();
      two = two.withPassForEachCall();
    }
    double ratio =
        own.isEmpty() || other.isEmpty()
            ? 1
            : actual.setup().of(other.getFirst()).lossScale()
                / expected.setup().of(own.getFirst()).lossScale();
    return new StepJoiner(
        sharesRows(one, two) ? one.withSharedRows() : one,
        sharesRows(two, one) ? two.withSharedRows() : two,
        ratio);
  }

  /**
   * Whether one run calls its model more often for each loss, on inputs that add up to the other's.
   * Inputs that do not add up are those of a model that really runs more often.
   */
  private static boolean dividesCalls(StepLayout one, StepLayout other) {
    long calls = one.firstInputs().size();
    long otherCalls = other.firstInputs().size();
    return calls * other.mostPasses() != otherCalls * one.mostPasses()
        && calls * otherCalls > 0
        && mayStartPass(one)
        && mayStartPass(other)
        && elements(one.firstInputs()) * one.batchCount()
            == elements(other.firstInputs()) * other.batchCount();
  }

  /** Whether the first input is the model's own, or the dump has nothing better to go by. */
  private static boolean mayStartPass(StepLayout run) {
    return "".equals(run.firstInputs().getFirst().provenance().module())
        || (run.backwardPasses() == 0
            && run.entries().stream().noneMatch(each -> "".equals(each.provenance().module())));
  }

  /**
   * Whether a run's ranks all work on the whole batch, as under tensor parallelism that is written
   * by hand. With less than the whole batch, equal inputs are a fault.
   */
  private static boolean sharesRows(StepLayout run, StepLayout other) throws IOException {
    List<TensorEntry> inputs = run.firstInputs();
    if (run.declared() || run.batchCount() == 1 || inputs.isEmpty()) {
      return false;
    }
    List<TensorEntry> copies =
        run.entries().stream()
            .filter(each -> each.name().equals(inputs.getFirst().name()))
            .toList();
    long others = elements(other.firstInputs());
    return copies.size() > 1
        && copies.stream().allMatch(TensorEntry::isReadable)
        && (elements(inputs) == others || elements(inputs) == others * other.batchCount())
        && TensorBlock.areEqual(copies.stream().map(TensorBlock::of).toList());
  }

  private static long elements(List<TensorEntry> entries) {
    return entries.stream()
        .filter(TensorEntry::isReadable)
        .mapToLong(each -> Shapes.length(each.numeric().shape()))
        .sum();
  }

  private static Map<Integer, List<TensorEntry>> stepsOf(DividedRun run, DividedRun expected) {
    return run.entries().stream()
        .sorted(TensorEntry.ORDER)
        .collect(
            Collectors.groupingBy(
                entry -> stepOf(entry, run, expected), TreeMap::new, Collectors.toList()));
  }

  private static boolean has(List<TensorEntry> step, TensorRole role) {
    return step.stream().anyMatch(entry -> entry.provenance().role() == role);
  }

  /** An entry's step, in the expected run's numbering. */
  private static int stepOf(TensorEntry entry, DividedRun run, DividedRun expected) {
    return Objects.requireNonNullElse(entry.position().step(), 0)
        - run.firstStep()
        + expected.firstStep();
  }
}
