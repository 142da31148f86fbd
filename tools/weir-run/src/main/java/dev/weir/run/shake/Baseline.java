package dev.weir.run.shake;

import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.Comparison;
import dev.weir.diff.compare.Difference;
import dev.weir.diff.compare.ReadProgress;
import dev.weir.diff.compare.RunComparer;
import dev.weir.diff.compare.UnreadMessages;
import dev.weir.diff.source.TensorEntry;
import dev.weir.diff.source.TensorSet;
import dev.weir.results.run.ExitStatus;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the runs in program order have in common, and so what another schedule must reproduce. */
final class Baseline {
  private static final int MOST_NAMED = 6;

  /** With so many exit codes in program order, any other is taken for one more of the kind. */
  private static final int MANY_EXIT_CODES = 3;

  private static final int FIRST_SIGNAL_CODE = 129;

  final Trial first;
  private final List<OutputBaseline> transcripts = new ArrayList<>();
  private final boolean dumps;

  /** The tensors that vary, each with the furthest that program order has strayed. */
  private final Map<Object, Difference> varying = new LinkedHashMap<>();

  /** What a comparison of dumps could not read or tell. */
  private final List<String> dumpDoubts;

  /** How those runs ended, without the details. */
  private final Set<ExitStatus> endings = new HashSet<>();

  Baseline(Trial first, int ranks, OutputFilter ignored) throws IOException {
    this.first = first;
    dumps = first.hasDumps();
    dumpDoubts = new ArrayList<>();
    endings.add(endingOf(first));
    for (int rank = 0; rank < ranks; rank++) {
      transcripts.add(new OutputBaseline(rank, ignored));
      transcripts.getLast().learn(first.output(rank));
    }
  }

  private Baseline(Baseline original) {
    first = original.first;
    dumps = original.dumps;
    dumpDoubts = original.dumpDoubts;
    original.transcripts.forEach(transcript -> transcripts.add(transcript.copy()));
    varying.putAll(original.varying);
    endings.addAll(original.endings);
  }

  /** One that knows the same runs, and learns apart from this. */
  Baseline copy() {
    return new Baseline(this);
  }

  /** Sets aside the numbers that grow from each of these runs to the next. */
  void learnGrowing(List<Trial> slower) throws IOException {
    for (int rank = 0; rank < transcripts.size(); rank++) {
      var outputs = new ArrayList<CapturedOutput>();
      for (Trial trial : slower) {
        outputs.add(trial.output(rank));
      }
      transcripts.get(rank).learnGrowing(outputs);
    }
  }

  /** Takes one more run in program order. */
  void learn(Trial again) throws IOException {
    endings.add(endingOf(again));
    for (int rank = 0; rank < transcripts.size(); rank++) {
      transcripts.get(rank).learn(again.output(rank));
    }
    for (Difference difference : compareDumps(again)) {
      if (strays(difference)) {
        varying.put(new Change.Tensor(difference).place(), difference);
      }
    }
  }

  /** A tensor comes first, since it is nearest to the cause; but where the program died, that. */
  @Nullable Change firstChange(Trial trial) throws IOException {
    Change ending =
        endsAlike(trial) || isOneMoreCode(endingOf(trial))
            ? null
            : new Change.Exit(first.outcome().exitStatus(), trial.outcome().exitStatus());
    for (Difference difference : compareDumps(trial)) {
      if (strays(difference) && (ending == null || difference.actual() != null)) {
        return new Change.Tensor(difference);
      }
    }
    for (int rank = 0; rank < transcripts.size(); rank++) {
      Change.Line line = transcripts.get(rank).firstChange(trial.output(rank));
      if (line != null && (ending == null || line.actual() != null)) {
        return line;
      }
    }
    return ending;
  }

  /** Whether the exit code is all that there is to compare. */
  private boolean isBlind() throws IOException {
    long useless = varying.values().stream().filter(each -> !each.verdict().agrees()).count();
    return transcripts.stream().allMatch(OutputBaseline::isBlind)
        && (!dumps || (useless > 0 && useless >= TensorSet.read(first.folder()).entries.size()));
  }

  /** Why agreeing with these runs says less than it seems to. */
  List<String> warnings() throws IOException {
    var warnings = new ArrayList<>(dumpDoubts);
    if (isBlind()) {
      warnings.add(
          "the program prints and dumps nothing that repeats, so only its exit code was compared");
    }
    if (transcripts.stream().anyMatch(OutputBaseline::restVaries)) {
      warnings.add(
          "the output past %s MiB or %s lines differs between runs in program order, so none of that part was compared"
              .formatted(CapturedOutput.MAX_BYTES >> 20, CapturedOutput.MAX_LINES));
    }
    if (endings.size() > 1) {
      warnings.add(
          "runs in program order end in different ways, so neither those endings nor what they cut short was compared");
    }
    return warnings;
  }

  /** A sentence for each thing that is not wholly compared. */
  List<String> setAside() {
    var notes = new ArrayList<String>();
    for (int rank = 0; rank < transcripts.size(); rank++) {
      Set<Integer> lines = transcripts.get(rank).setAside();
      if (!lines.isEmpty()) {
        notes.add(
            "words that --ignore matches, or that vary while the order stays the same (such as timings), are set aside in %s %s of the output%s%s"
                .formatted(
                    lines.size() == 1 ? "line" : "lines",
                    some(lines.stream().map(String::valueOf).toList()),
                    transcripts.size() == 1 ? "" : " of rank " + rank,
                    transcripts.get(rank).example().map(each -> ", as in " + each).orElse("")));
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
                + some(names));
      }
    }
    if (endings.size() > 1) {
      notes.add("the exit code differs between runs in program order, and is set aside");
    }
    return notes;
  }

  /** Whether some run in program order ended as it did. */
  boolean endsAlike(Trial trial) {
    return endings.contains(endingOf(trial));
  }

  private boolean isOneMoreCode(ExitStatus ending) {
    return endings.size() >= MANY_EXIT_CODES
        && ending.reason() == ExitStatus.Reason.EXITED
        && ending.exitCode() < FIRST_SIGNAL_CODE;
  }

  private static ExitStatus endingOf(Trial trial) {
    ExitStatus ending = trial.outcome().exitStatus();
    return new ExitStatus(ending.reason(), ending.exitCode(), null);
  }

  private boolean strays(Difference difference) {
    Difference known = varying.get(new Change.Tensor(difference).place());
    return known == null
        ? difference.verdict() != Verdict.IDENTICAL
        : known.verdict().agrees() && !difference.verdict().agrees();
  }

  private List<Difference> compareDumps(Trial trial) throws IOException {
    if (!dumps) {
      return List.of();
    }
    TensorSet expected = TensorSet.read(first.folder());
    TensorSet actual = trial.hasDumps() ? TensorSet.read(trial.folder()) : null;
    Set<List<?>> theirs = new HashSet<>();
    if (actual != null) {
      actual.entries.forEach(entry -> theirs.add(identity(entry)));
    }
    if (actual == null
        || expected.entries.stream().map(Baseline::identity).noneMatch(theirs::contains)) {
      return expected.entries.stream().map(Difference::missing).toList();
    }
    Comparison comparison =
        new RunComparer(
                CompareOptions.STANDARD,
                Runtime.getRuntime().availableProcessors(),
                new ReadProgress())
            .compare(expected, actual);
    // Every run has much the same doubts, so the first that has any speaks for all.
    if (dumpDoubts.isEmpty()) {
      dumpDoubts.addAll(UnreadMessages.doubts(comparison, false));
      dumpDoubts.addAll(comparison.warnings());
    }
    return comparison.tensors().stream()
        .filter(each -> each.verdict() != Verdict.INCONCLUSIVE)
        .toList();
  }

  private static List<?> identity(TensorEntry entry) {
    return Arrays.asList(entry.name(), entry.place().step(), entry.place().rank());
  }

  private static String some(List<String> items) {
    return String.join(", ", items.subList(0, Math.min(items.size(), MOST_NAMED)))
        + (items.size() > MOST_NAMED ? " and " + (items.size() - MOST_NAMED) + " more" : "");
  }
}
