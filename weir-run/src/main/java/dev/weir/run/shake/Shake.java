package dev.weir.run.shake;

import dev.weir.diff.judge.Difference;
import dev.weir.run.CheckedTrace;
import dev.weir.run.Ending;
import dev.weir.run.Touching;
import dev.weir.runtime.shake.Journal;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.process.ProcessTrace;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Looks for a schedule that changes a program's result, and believes one only after trying again.
 */
public final class Shake {
  private static final Set<FindingKind> KINDS =
      EnumSet.of(
          FindingKind.RACE,
          FindingKind.REUSE_RACE,
          FindingKind.EARLY_FREE,
          FindingKind.USE_BEFORE_ALLOC);

  private static final int USUAL_RUNS = 8;
  private static final int MOST_USUAL_RUNS = 64;

  /** The schedules that need no race get at least this many of the usual runs. */
  private static final int BLIND_RUNS = 4;

  /**
   * How often a change is tried again, beside program order, where a race explains it and where
   * none does.
   */
  private static final int FEWEST_ROUNDS = 2;

  private static final int MOST_ROUNDS = 4;

  /** Ends a shake at a run that gives no result. */
  private static final class Stopped extends Exception {
    private static final long serialVersionUID = 1;

    final transient Trial trial;

    Stopped(Trial trial) {
      this.trial = trial;
    }
  }

  private final Trials trials;
  private final Baseline baseline;
  private final Races races;
  private final Set<String> warnings = new LinkedHashSet<>();
  private final Set<String> setAside = new LinkedHashSet<>();
  private int schedules;

  private Shake(Trials trials, Trial inOrder) throws IOException {
    this.trials = trials;
    baseline = new Baseline(inOrder, trials.ranks());
    races = new Races(inOrder);
    review(inOrder);
  }

  /**
   * Shakes a program.
   *
   * @param runs how many schedules to try; null for eight, or more where there are many races
   * @param firstSeed that of the first; the others follow it
   * @param progress is told of each run before it starts
   * @throws IOException if the program cannot be started, or has no command that can be held back
   */
  public static Shaken of(
      Trials trials, @Nullable Integer runs, long firstSeed, Consumer<String> progress)
      throws IOException {
    progress.accept("program order");
    Trial inOrder = trials.run(0, List.of(), "program-order");
    Ending ending = inOrder.outcome().ending();
    boolean held = inOrder.did(Journal.Fact.HELD);
    if (ending.status() != Ending.Status.EXITED || !(held || ending.succeeded())) {
      return new Shaken(inOrder, 0, 1, null, inOrder, List.of(), List.of(), List.of());
    }
    if (!held) {
      throw new IOException(
          "nothing can be shaken, since no command could be held back: "
              + (inOrder.did(Journal.Fact.UNHELD)
                  ? "the device runs each on the thread that gives it, as Oclgrind and PoCL's basic device do"
                  : "the program must give commands through Weir's runtime or OpenCL; PyTorch's streams can be checked by `weir run`, and not shaken"));
    }
    var shake = new Shake(trials, inOrder);
    int count =
        runs != null
            ? runs
            : Math.clamp(shake.races.all().size() + (long) BLIND_RUNS, USUAL_RUNS, MOST_USUAL_RUNS);
    try {
      for (int i = 0; i < count; i++) {
        progress.accept("schedule " + (i + 1) + " of " + count);
        Shaken.Proof proof = shake.attempt(firstSeed + i, progress);
        if (proof != null) {
          return shake.result(proof, null);
        }
      }
      return shake.result(null, null);
    } catch (Stopped stop) {
      return shake.result(null, stop.trial);
    }
  }

  /** Whether a finding is of two calls that nothing orders. */
  public static boolean canReverse(Finding finding) {
    return KINDS.contains(finding.kind()) && finding.other() != null;
  }

  private Shaken.@Nullable Proof attempt(long seed, Consumer<String> progress)
      throws IOException, Stopped {
    Trial trial = run(seed, "seed-" + seed);
    schedules++;
    races.note(trial);
    review(trial);
    Shaken.Proof proof = null;
    if (baseline.firstChange(trial) != null) {
      progress.accept("seed " + seed + " changed something; trying it and program order again");
      proof = confirm(trial);
    }
    if (proof == null) {
      trial.discard();
    }
    return proof;
  }

  private Shaken.@Nullable Proof confirm(Trial trial) throws IOException, Stopped {
    List<Finding> behind = races.behind(trial);
    if (trial.outcome().ending().status() == Ending.Status.TIMED_OUT
        && (trial.reversed().isEmpty() || trial.did(Journal.Fact.OVERRAN))) {
      throw new Stopped(trial);
    }
    if (trial.did(Journal.Fact.REFUSED) && races.newIn(trial).isEmpty()) {
      return unlessPolled(trial);
    }
    boolean replays = true;
    for (int round = 1; ; round++) {
      Change change = changeAfterAnotherBaseline(trial);
      if (change == null) {
        return null;
      }
      Trial replay = run(trial.seed(), "again");
      Change again = baseline.firstChange(replay);
      replay.discard();
      replays &= again != null && again.place().equals(change.place());
      if (round < (replays && !behind.isEmpty() ? FEWEST_ROUNDS : MOST_ROUNDS)) {
        continue;
      }
      if (replays || !behind.isEmpty()) {
        return new Shaken.Proof(trial, change, likeliestFirst(behind, change), replays);
      }
      warnings.add(
          "seed "
              + trial.seed()
              + " changed the result, but not each time, and no reported race explains it; it is taken for noise");
      return null;
    }
  }

  /**
   * A correct program may count its polls. What else the schedule changed, one without failed polls
   * can show.
   */
  private Shaken.@Nullable Proof unlessPolled(Trial trial) throws IOException, Stopped {
    if (changeAfterAnotherBaseline(trial) != null) {
      setAside.add(
          "what changed only where a poll was made to fail is set aside, since no new race came of that");
    }
    return null;
  }

  private @Nullable Change changeAfterAnotherBaseline(Trial trial) throws IOException, Stopped {
    Trial inOrder = run(0, "again");
    baseline.learn(inOrder);
    inOrder.discard();
    return baseline.firstChange(trial);
  }

  private Trial run(long seed, String name) throws IOException, Stopped {
    Trial trial = trials.run(seed, races.all(), name);
    Ending.Status status = trial.outcome().ending().status();
    if (status == Ending.Status.INTERRUPTED || (seed == 0 && status == Ending.Status.TIMED_OUT)) {
      throw new Stopped(trial);
    }
    return trial;
  }

  private void review(Trial trial) {
    if (trial.did(Journal.Fact.UNHELD)) {
      warnings.add(
          "some commands could not be held back, and ran in whatever order the driver chose");
    }
    if (trial.did(Journal.Fact.OVERRAN)) {
      warnings.add(
          "a command ran or was blocked for so long that others were let past it, so a schedule was not as planned");
    }
    for (CheckedTrace trace : trial.outcome().traces()) {
      TraceEvent.Header header = trace.verdict().header();
      String source = header == null ? null : header.source();
      if (!ProcessTrace.SOURCE.equals(source) && !ProcessTrace.OPENCL_SOURCE.equals(source)) {
        warnings.add(
            "a process that uses neither Weir's runtime nor OpenCL was checked, and not shaken");
      }
    }
    for (Finding finding : races.newIn(trial)) {
      warnings.add("a race appears only under other schedules: " + spell(finding));
    }
  }

  private Shaken result(Shaken.@Nullable Proof proof, @Nullable Trial stopped) {
    if (proof == null && stopped == null) {
      races
          .reversed(false)
          .forEach(race -> warnings.add("no schedule reversed this race: " + spell(race)));
      if (baseline.isBlind()) {
        warnings.add("the program prints and dumps nothing, so only its exit code was compared");
      }
    } else {
      warnings.removeIf(warning -> warning.startsWith("a race appears"));
    }
    var all = new ArrayList<>(baseline.setAside());
    all.addAll(setAside);
    return new Shaken(
        baseline.first,
        schedules,
        trials.count(),
        proof,
        stopped,
        races.reversed(true),
        List.copyOf(warnings),
        all);
  }

  private static List<Finding> likeliestFirst(List<Finding> races, Change change) {
    return change instanceof Change.Tensor(Difference difference)
        ? races.stream()
            .sorted(Comparator.comparing(race -> !Touching.touches(race, difference.witness())))
            .toList()
        : races;
  }

  private static String spell(Finding finding) {
    List<String> site = finding.call().site();
    return finding.message() + (site.isEmpty() ? "" : " (" + site.getFirst() + ")");
  }
}
