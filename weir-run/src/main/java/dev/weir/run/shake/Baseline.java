package dev.weir.run.shake;

import dev.weir.diff.Verdict;
import dev.weir.diff.judge.Difference;
import dev.weir.diff.judge.Judge;
import dev.weir.diff.judge.Progress;
import dev.weir.diff.judge.Rules;
import dev.weir.diff.source.Entry;
import dev.weir.diff.source.Side;
import dev.weir.run.Ending;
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

  final Trial first;
  private final List<Transcript> transcripts = new ArrayList<>();
  private final boolean dumps;

  /** The tensors that vary, each with the furthest that program order has strayed. */
  private final Map<Object, Difference> varying = new LinkedHashMap<>();

  private boolean endingVaries;

  Baseline(Trial first, int ranks, Ignored ignored) throws IOException {
    this.first = first;
    dumps = first.hasDumps();
    for (int rank = 0; rank < ranks; rank++) {
      transcripts.add(new Transcript(rank, ignored));
      transcripts.getLast().learn(first.output(rank));
    }
  }

  /** Takes one more run in program order. */
  void learn(Trial again) throws IOException {
    endingVaries |= !endsAlike(again);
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
        endingVaries || endsAlike(trial)
            ? null
            : new Change.Exit(first.outcome().ending(), trial.outcome().ending());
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
  boolean isBlind() {
    return !dumps && transcripts.stream().allMatch(Transcript::isEmpty);
  }

  /** A sentence for each thing that is not wholly compared. */
  List<String> setAside() {
    var notes = new ArrayList<String>();
    for (int rank = 0; rank < transcripts.size(); rank++) {
      Set<Integer> lines = transcripts.get(rank).setAside();
      if (!lines.isEmpty()) {
        notes.add(
            "timings, and words that differ between runs in program order, are set aside in %s %s of the output%s%s"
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
    if (endingVaries) {
      notes.add("the exit code differs between runs in program order, and is set aside");
    }
    return notes;
  }

  private boolean endsAlike(Trial trial) {
    Ending expected = first.outcome().ending();
    Ending actual = trial.outcome().ending();
    return expected.status() == actual.status() && expected.exitCode() == actual.exitCode();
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
    Side expected = Side.read(first.folder());
    Side actual = trial.hasDumps() ? Side.read(trial.folder()) : null;
    Set<List<?>> theirs = new HashSet<>();
    if (actual != null) {
      actual.entries.forEach(entry -> theirs.add(identity(entry)));
    }
    if (actual == null
        || expected.entries.stream().map(Baseline::identity).noneMatch(theirs::contains)) {
      return expected.entries.stream().map(Difference::missing).toList();
    }
    return new Judge(Rules.STANDARD, Runtime.getRuntime().availableProcessors(), new Progress())
        .compare(expected, actual)
        .tensors();
  }

  private static List<?> identity(Entry entry) {
    return Arrays.asList(entry.name(), entry.place().step(), entry.place().rank());
  }

  private static String some(List<String> items) {
    return String.join(", ", items.subList(0, Math.min(items.size(), MOST_NAMED)))
        + (items.size() > MOST_NAMED ? " and " + (items.size() - MOST_NAMED) + " more" : "");
  }
}
