package dev.weir.run.shake;

import dev.weir.base.text.Units;
import dev.weir.diff.Verdict;
import dev.weir.diff.message.UnreadMessages;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.results.run.ExitStatus;
import dev.weir.results.shake.ResultChange;
import dev.weir.results.shake.ShakeComparison;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Learns what the runs in program order agree on: dumps, output and exit status. Another schedule
 * must reproduce that, and may differ in anything else.
 */
final class ProgramOrderBaseline {
  private static final int MAX_NAMED = 6;

  /** With so many exit codes in program order, any other that is not a signal is accepted too. */
  private static final int MANY_EXIT_CODES = 3;

  private static final int FIRST_SIGNAL_CODE = 129;

  private final Trial first;
  private final List<OutputBaseline> outputBaselines = new ArrayList<>();
  private final boolean hasDumps;

  /** The tensors that vary, each with the largest difference that program order has shown. */
  private final Map<Object, Difference> varying = new LinkedHashMap<>();

  /** What a comparison of dumps could not read or decide. */
  private final List<String> dumpWarnings;

  /** How those runs ended, without the states of their ranks. */
  private final Set<ExitStatus> exitStatuses = new HashSet<>();

  ProgramOrderBaseline(Trial first, int ranks, OutputFilter ignored) throws IOException {
    this.first = first;
    hasDumps = first.run().hasDumps();
    dumpWarnings = new ArrayList<>();
    exitStatuses.add(exitStatusOf(first));
    for (int rank = 0; rank < ranks; rank++) {
      outputBaselines.add(new OutputBaseline(rank, ignored));
      outputBaselines.getLast().learn(first.output(rank));
    }
  }

  private ProgramOrderBaseline(ProgramOrderBaseline original) {
    first = original.first;
    hasDumps = original.hasDumps;
    dumpWarnings = original.dumpWarnings;
    original.outputBaselines.forEach(output -> outputBaselines.add(output.copy()));
    varying.putAll(original.varying);
    exitStatuses.addAll(original.exitStatuses);
  }

  /** A copy that learns independently from now on. */
  ProgramOrderBaseline copy() {
    return new ProgramOrderBaseline(this);
  }

  /** Stops comparing the numbers that grow from each of these runs to the next. */
  void learnGrowing(List<Trial> slower) throws IOException {
    for (int rank = 0; rank < outputBaselines.size(); rank++) {
      var outputs = new ArrayList<CapturedOutput>();
      for (Trial trial : slower) {
        outputs.add(trial.output(rank));
      }
      outputBaselines.get(rank).learnGrowing(outputs);
    }
  }

  /** Learns from one more run in program order. */
  void learn(Trial again) throws IOException {
    exitStatuses.add(exitStatusOf(again));
    for (int rank = 0; rank < outputBaselines.size(); rank++) {
      outputBaselines.get(rank).learn(again.output(rank));
    }
    for (Difference difference : compareDumps(again)) {
      if (exceedsBaseline(difference)) {
        varying.put(new ResultChange.TensorChange(difference).location(), difference);
      }
    }
  }

  /**
   * How a trial differs, or null. A tensor comes before output, since it is nearer to the cause.
   * What is merely missing because the program ended differently is reported as that.
   */
  @Nullable ResultChange firstChange(Trial trial) throws IOException {
    ResultChange exit =
        endsAlike(trial) || isOneMoreCode(exitStatusOf(trial))
            ? null
            : new ResultChange.ExitChange(first.exitStatus(), trial.exitStatus());
    for (Difference difference : compareDumps(trial)) {
      if (exceedsBaseline(difference) && (exit == null || difference.actual() != null)) {
        return new ResultChange.TensorChange(difference);
      }
    }
    for (int rank = 0; rank < outputBaselines.size(); rank++) {
      ResultChange.OutputChange line = outputBaselines.get(rank).firstChange(trial.output(rank));
      if (line != null && (exit == null || line.actual() != null)) {
        return line;
      }
    }
    return exit;
  }

  /** Whether the exit code is all that there is to compare. */
  private boolean hasNothingToCompare() throws IOException {
    long unusable = varying.values().stream().filter(each -> !each.verdict().agrees()).count();
    return outputBaselines.stream().allMatch(OutputBaseline::hasNothingToCompare)
        && (!hasDumps
            || (unusable > 0
                && unusable
                    >= TensorSetReader.read(first.run().folder()).withoutState().entries().size()));
  }

  /** Why agreeing with these runs means less than it seems to. */
  List<String> warnings() throws IOException {
    var warnings = new ArrayList<>(dumpWarnings);
    if (hasNothingToCompare()) {
      warnings.add(
          "the program prints and dumps nothing that repeats, so only its exit code was compared");
    }
    if (outputBaselines.stream().anyMatch(OutputBaseline::restVaries)) {
      warnings.add(
          "the output past %s MiB or %s lines differs between runs in program order, so none of that part was compared"
              .formatted(CapturedOutput.MAX_BYTES >> 20, CapturedOutput.MAX_LINES));
    }
    if (exitStatuses.size() > 1) {
      warnings.add(
          "runs in program order end in different ways, so neither those endings nor what they cut short was compared");
    }
    return warnings;
  }

  /** A sentence for each thing that is not wholly compared. */
  List<String> exclusionNotes() {
    var notes = new ArrayList<String>();
    for (int rank = 0; rank < outputBaselines.size(); rank++) {
      Set<Integer> lines = outputBaselines.get(rank).excludedLines();
      if (!lines.isEmpty()) {
        notes.add(
            "words that --ignore matches, or that vary while the order stays the same (such as timings), are set aside in %s %s of the output%s%s"
                .formatted(
                    Units.plural(lines.size(), "line"),
                    abbreviate(lines.stream().map(String::valueOf).toList()),
                    outputBaselines.size() == 1 ? "" : " of rank " + rank,
                    outputBaselines.get(rank).example().map(each -> ", as in " + each).orElse("")));
      }
    }
    for (boolean close : List.of(false, true)) {
      List<String> names =
          varying.values().stream()
              .filter(each -> each.verdict().agrees() == close)
              .map(each -> "`" + each.name() + "`")
              .distinct()
              .toList();
      if (!names.isEmpty()) {
        notes.add(
            (close
                    ? "round-off that differs between runs in program order is set aside in "
                    : "tensors that differ between runs in program order are set aside: ")
                + abbreviate(names));
      }
    }
    if (exitStatuses.size() > 1) {
      notes.add("the exit code differs between runs in program order, and is set aside");
    }
    return notes;
  }

  /** Whether some run in program order ended as it did. */
  boolean endsAlike(Trial trial) {
    return exitStatuses.contains(exitStatusOf(trial));
  }

  private boolean isOneMoreCode(ExitStatus exit) {
    return exitStatuses.size() >= MANY_EXIT_CODES
        && exit.reason() == ExitStatus.Reason.EXITED
        && exit.exitCode() < FIRST_SIGNAL_CODE;
  }

  private static ExitStatus exitStatusOf(Trial trial) {
    ExitStatus exit = trial.exitStatus();
    return new ExitStatus(exit.reason(), exit.exitCode(), null);
  }

  private boolean exceedsBaseline(Difference difference) {
    Difference known = varying.get(new ResultChange.TensorChange(difference).location());
    return known == null
        ? difference.verdict() != Verdict.IDENTICAL
        : known.verdict().agrees() && !difference.verdict().agrees();
  }

  private List<Difference> compareDumps(Trial trial) throws IOException {
    if (!hasDumps) {
      return List.of();
    }
    TensorSet expected = TensorSetReader.read(first.run().folder());
    TensorSet actual = trial.run().hasDumps() ? TensorSetReader.read(trial.run().folder()) : null;
    Set<List<?>> actualIds = new HashSet<>();
    if (actual != null) {
      actual.entries().forEach(entry -> actualIds.add(identity(entry)));
    }
    if (actual == null
        || expected.entries().stream()
            .map(ProgramOrderBaseline::identity)
            .noneMatch(actualIds::contains)) {
      return expected.entries().stream().map(Difference::missing).toList();
    }
    Comparison comparison = ShakeComparison.compare(expected, actual);
    // Every run has much the same warnings, so only those of the first that has any are kept.
    if (dumpWarnings.isEmpty()) {
      dumpWarnings.addAll(UnreadMessages.unverified(comparison, false));
      dumpWarnings.addAll(comparison.warnings());
    }
    return comparison.tensors().stream()
        .filter(each -> each.verdict() != Verdict.INCONCLUSIVE)
        .toList();
  }

  private static List<?> identity(TensorEntry entry) {
    return Arrays.asList(entry.name(), entry.position().step(), entry.position().rank());
  }

  private static String abbreviate(List<String> items) {
    return String.join(", ", items.subList(0, Math.min(items.size(), MAX_NAMED)))
        + (items.size() > MAX_NAMED ? " and " + (items.size() - MAX_NAMED) + " more" : "");
  }
}
