package dev.weir.run.shake;

import dev.weir.diff.compare.Difference;
import dev.weir.results.check.RelatedFindings;
import dev.weir.results.run.ExitStatus;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.schedule.ScheduleLog;
import dev.weir.schedule.SchedulePlan;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Looks for a schedule that changes a program's result, and believes one only after trying again.
 */
public final class ScheduleSearch {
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
   * How often a change must come again, beside program order, where a race explains it and where
   * none does.
   */
  private static final int EXPLAINED_ROUNDS = 3;

  private static final int UNEXPLAINED_ROUNDS = 5;

  /** One that a race explains may come only mostly, if program order stays steady for so long. */
  private static final int MOST_ROUNDS = 12;

  /** How many other races' seeds are tried, to tell which of several matters. */
  private static final int MOST_RIVALS = 4;

  /** How much slower each slowed run is than the one before it. */
  private static final int SLOWNESS = 3;

  /**
   * What to try.
   *
   * @param runs how many schedules; null for eight, or more where there are many races
   * @param firstSeed that of the first; the others follow it
   * @param wantsDumps whether it is worth a warning if nothing is dumped
   */
  public record Options(
      @Nullable Integer runs, long firstSeed, OutputFilter ignored, boolean wantsDumps) {}

  /** Ends a shake at a run that gives no result. */
  private static final class Stopped extends Exception {
    private static final long serialVersionUID = 1;

    final transient Trial trial;

    Stopped(Trial trial) {
      this.trial = trial;
    }
  }

  private final Runner trials;
  private final Baseline baseline;
  private final Races races;
  private final Set<String> warnings = new LinkedHashSet<>();
  private final Set<String> setAside = new LinkedHashSet<>();
  private final Coverage coverage;
  private final boolean setsTimingsAside;
  private int schedules;
  private boolean excused;
  private boolean slowed;

  private ScheduleSearch(Runner trials, Trial inOrder, Options options) throws IOException {
    this.trials = trials;
    baseline = new Baseline(inOrder, trials.ranks(), options.ignored());
    if (options.wantsDumps() && !inOrder.hasDumps()) {
      warnings.add("no tensor was dumped; only a program on Weir's runtime has dumps to compare");
    }
    races = new Races(inOrder);
    if (races.areTooMany()) {
      warnings.add("only the first " + SchedulePlan.MAX_RACES + " races have seeds");
    }
    setsTimingsAside = options.ignored().timings();
    coverage = new Coverage(trials);
    coverage.review(inOrder);
  }

  /**
   * Shakes a program.
   *
   * @param progress is told of each run before it starts
   * @throws IOException if the program cannot be started, or has no command that can be held back
   */
  public static ShakeResult of(Runner trials, Options options, Consumer<String> progress)
      throws IOException {
    Integer runs = options.runs();
    progress.accept("program order");
    Trial inOrder = trials.run(0, List.of(), false, 1, "program-order");
    ExitStatus ending = inOrder.outcome().exitStatus();
    boolean held = inOrder.did(ScheduleLog.Fact.HELD);
    if (ending.reason() != ExitStatus.Reason.EXITED || !(held || ending.succeeded())) {
      return new ShakeResult(inOrder, 0, 1, null, inOrder, List.of(), List.of(), List.of());
    }
    if (!held) {
      throw new IOException(
          "nothing can be shaken, since no command could be held back: "
              + (inOrder.did(ScheduleLog.Fact.UNHELD)
                  ? "the device runs each on the thread that gives it, as Oclgrind and PoCL's basic device do"
                  : "the program must give commands through Weir's runtime or OpenCL; PyTorch's streams can be checked by `weir run`, and not shaken"));
    }
    var shake = new ScheduleSearch(trials, inOrder, options);
    int count =
        runs != null
            ? runs
            : Math.clamp(shake.races.all().size() + (long) BLIND_RUNS, USUAL_RUNS, MOST_USUAL_RUNS);
    if (runs == null && count < shake.races.all().size() + BLIND_RUNS) {
      shake.warnings.add(
          "there are too many races for %s schedules to include those that need no race; give --runs %s"
              .formatted(count, shake.races.all().size() + BLIND_RUNS));
    }
    try {
      for (int i = 0; i < count; i++) {
        progress.accept("schedule " + (i + 1) + " of " + count);
        ShakeResult.Proof proof =
            shake.attempt(options.firstSeed() + i, options.firstSeed() + count - 1, progress);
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

  private ShakeResult.@Nullable Proof attempt(long seed, long lastSeed, Consumer<String> progress)
      throws IOException, Stopped {
    Trial trial = tryOut(seed);
    schedules++;
    ShakeResult.Proof proof = null;
    if (baseline.firstChange(trial) != null) {
      progress.accept("seed " + seed + " changed something; trying it and program order again");
      proof = confirm(trial);
    }
    if (proof == null) {
      trial.discard();
      return null;
    }
    return narrow(proof, lastSeed);
  }

  /**
   * Holding one command holds all behind it. Where that reversed several races, another's seed may
   * do with fewer.
   */
  private ShakeResult.Proof narrow(ShakeResult.Proof proof, long lastSeed)
      throws IOException, Stopped {
    List<Integer> reversed = proof.trial().reversed();
    List<Long> rivals =
        reversed.stream()
            .map(race -> race + 1L)
            .filter(seed -> seed > proof.trial().seed() && seed <= lastSeed)
            .limit(MOST_RIVALS)
            .toList();
    for (long seed : rivals) {
      Trial rival = tryOut(seed);
      boolean narrower =
          rival.reversed().size() < reversed.size()
              && !rival.reversed().isEmpty()
              && baseline.firstChange(rival) != null;
      ShakeResult.Proof better = narrower ? confirm(rival) : null;
      if (better != null) {
        proof.trial().discard();
        return narrow(better, lastSeed);
      }
      rival.discard();
    }
    return proof;
  }

  private ShakeResult.@Nullable Proof confirm(Trial trial) throws IOException, Stopped {
    List<Finding> behind = races.behind(trial);
    if (trial.outcome().exitStatus().reason() == ExitStatus.Reason.TIMED_OUT
        && (trial.reversed().isEmpty() || trial.did(ScheduleLog.Fact.OVERRAN))) {
      throw new Stopped(trial);
    }
    Baseline known = baseline;
    int misses = 0;
    for (int round = 1; ; round++) {
      learnProgramOrder(known, 1);
      if (round == 1) {
        learnTimings(trial);
        known = allowingForPolls(trial);
      }
      Change change = known.firstChange(trial);
      if (change == null) {
        return null;
      }
      Trial replay = run(trial.seed(), 1, "again");
      Change again = known.firstChange(replay);
      replay.discard();
      misses += again != null && again.place().equals(change.place()) ? 0 : 1;
      if (misses > (behind.isEmpty() ? 0 : MOST_ROUNDS / 3)) {
        warnOfNoise(trial, known, UNEXPLAINED_ROUNDS - round);
        return null;
      }
      if (round
          >= (misses > 0
              ? MOST_ROUNDS
              : behind.isEmpty() ? UNEXPLAINED_ROUNDS : EXPLAINED_ROUNDS)) {
        return new ShakeResult.Proof(trial, change, likeliestFirst(behind, change), misses == 0);
      }
    }
  }

  /** A change that does not come again is still a doubt, unless program order varies there too. */
  private void warnOfNoise(Trial trial, Baseline known, int rounds) throws IOException, Stopped {
    for (int i = 0; i < rounds && known.firstChange(trial) != null; i++) {
      learnProgramOrder(known, 1);
    }
    if (known.firstChange(trial) != null) {
      warnings.add(
          "seed "
              + trial.seed()
              + " changed the result, but seldom when it was tried again; that is taken for noise");
    }
  }

  /** A slowed run that fails may have missed a deadline of the program's, and shows nothing. */
  private void learnProgramOrder(Baseline known, int slowness) throws IOException, Stopped {
    Trial inOrder = run(0, slowness, "again");
    if (slowness == 1 || baseline.endsAlike(inOrder)) {
      coverage.review(inOrder);
      baseline.learn(inOrder);
      if (!known.equals(baseline)) {
        known.learn(inOrder);
      }
    }
    inOrder.discard();
  }

  /**
   * A timing is what changes with time while the order stays the same. Slowing program order shows
   * all but the time that a host spends in a wait that no call shows, since there it never waits.
   * That one grows with the time for which the schedule holds commands back from a quiet host.
   */
  private void learnTimings(Trial trial) throws IOException, Stopped {
    if (setsTimingsAside && !slowed && changesOutput(baseline, trial)) {
      slowed = true;
      learnProgramOrder(baseline, SLOWNESS);
    }
    if (!setsTimingsAside
        || !trial.did(ScheduleLog.Fact.IDLED)
        || !changesOutput(baseline, trial)) {
      return;
    }
    Trial slower = run(trial.seed(), SLOWNESS, "slower");
    Baseline hoped = baseline.copy();
    hoped.learnGrowing(List.of(trial, slower));
    if (!Objects.equals(hoped.firstChange(trial), baseline.firstChange(trial))) {
      Trial slowest = run(trial.seed(), SLOWNESS * SLOWNESS, "again");
      baseline.learnGrowing(List.of(trial, slower, slowest));
      slowest.discard();
    }
    slower.discard();
  }

  private static boolean changesOutput(Baseline known, Trial trial) throws IOException {
    return known.firstChange(trial) instanceof Change.Line;
  }

  /**
   * What a trial is held to, given the answers that its polls got. The control gives the same
   * answers with the work done, so a count of polls changes there, and using work too soon does
   * not.
   */
  private Baseline allowingForPolls(Trial trial) throws IOException, Stopped {
    Change change = baseline.firstChange(trial);
    if (change == null || !trial.did(ScheduleLog.Fact.REFUSED) || !races.newIn(trial).isEmpty()) {
      return baseline;
    }
    Trial control = checked(trials.run(trial.seed(), races.all(), true, 1, "again"));
    Change also = baseline.firstChange(control);
    Baseline known = baseline;
    if (also != null && also.place().equals(change.place()) && baseline.endsAlike(control)) {
      known = baseline.copy();
      known.learn(control);
      if (!excused) {
        setAside.add(
            "what comes of a poll's failing is set aside, since a correct program may count its polls"
                + (also instanceof Change.Line line
                    ? ", as in " + Change.Line.spell(line.expectedBytes(), line.actualBytes())
                    : ""));
      }
      excused = true;
    }
    control.discard();
    return known;
  }

  private Trial tryOut(long seed) throws IOException, Stopped {
    Trial trial = run(seed, 1, "seed-" + seed);
    races.note(trial);
    coverage.review(trial);
    if (trial.hasDumps() && !baseline.first.hasDumps()) {
      warnings.add("only other schedules than program order dump tensors, so none was compared");
    }
    for (Finding finding : races.newIn(trial)) {
      warnings.add("a race appears only under other schedules: " + spell(finding));
    }
    return trial;
  }

  private Trial run(long seed, int slowness, String name) throws IOException, Stopped {
    Trial trial = trials.run(seed, races.all(), false, slowness, name);
    return slowness > 1 && trial.outcome().exitStatus().reason() == ExitStatus.Reason.TIMED_OUT
        ? trial
        : checked(trial);
  }

  private static Trial checked(Trial trial) throws Stopped {
    ExitStatus.Reason status = trial.outcome().exitStatus().reason();
    if (status == ExitStatus.Reason.INTERRUPTED
        || (trial.seed() == 0 && status == ExitStatus.Reason.TIMED_OUT)) {
      throw new Stopped(trial);
    }
    return trial;
  }

  private ShakeResult result(ShakeResult.@Nullable Proof proof, @Nullable Trial stopped)
      throws IOException {
    warnings.addAll(coverage.warnings());
    if (proof == null && stopped == null) {
      races
          .reversed(false)
          .forEach(race -> warnings.add("no schedule reversed this race: " + spell(race)));
      warnings.addAll(baseline.warnings());
      if (coverage.idled()) {
        setAside.add(
            "some held commands were let go because the host made no call for a while, so what it did after that pause was not shaken");
      }
    } else {
      warnings.removeIf(warning -> warning.startsWith("a race appears"));
    }
    var all = new ArrayList<>(baseline.setAside());
    all.addAll(setAside);
    return new ShakeResult(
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
            .sorted(
                Comparator.comparing(race -> !RelatedFindings.touches(race, difference.witness())))
            .toList()
        : races;
  }

  static String spell(Finding finding) {
    List<String> site = finding.call().site();
    return finding.message() + (site.isEmpty() ? "" : " (" + site.getFirst() + ")");
  }
}
