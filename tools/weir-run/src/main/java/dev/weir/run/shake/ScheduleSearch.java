package dev.weir.run.shake;

import dev.weir.intercept.HookSet;
import dev.weir.results.run.ExitStatus;
import dev.weir.results.shake.ShakeResult;
import dev.weir.results.shake.ShakenRun;
import dev.weir.sanitizer.Finding;
import dev.weir.schedule.ScheduleLog;
import dev.weir.schedule.SchedulePlan;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Searches for a schedule that changes a program's result. It runs program order first, and then
 * one seed after another until a {@link ChangeConfirmer} confirms a change.
 */
public final class ScheduleSearch {
  private static final int DEFAULT_RUNS = 8;
  private static final int MAX_DEFAULT_RUNS = 64;

  /** By default, at least this many schedules do not aim at any reported race. */
  private static final int UNTARGETED_RUNS = 4;

  /** How many other races' seeds are tried, to tell which of several races matters. */
  private static final int MAX_NARROWING_RUNS = 4;

  private final TrialRunner trials;
  private final SearchOptions options;
  private final Trial programOrder;
  private final ProgramOrderBaseline baseline;
  private final KnownRaces races;
  private final ScheduleRunner runner;
  private final CoverageWarnings coverage;
  private final ChangeConfirmer confirmer;
  private final Set<String> warnings = new LinkedHashSet<>();

  /** Those of the warnings that matter only if the verdict is stable. */
  private final Set<String> newRaceWarnings = new HashSet<>();

  private int schedules;

  private ScheduleSearch(
      TrialRunner trials, HookSet hooks, Trial programOrder, SearchOptions options)
      throws IOException {
    this.trials = trials;
    this.options = options;
    this.programOrder = programOrder;
    baseline = new ProgramOrderBaseline(programOrder, trials.ranks(), options.ignored());
    if (options.wantsDumps() && !programOrder.run().hasDumps()) {
      warnings.add(
          "no tensor was dumped; the program must reach a selected step "
              + hooks.dumpRequirements());
    }
    races = new KnownRaces(programOrder);
    if (races.areTooMany()) {
      warnings.add("only the first " + SchedulePlan.MAX_RACES + " races have seeds");
    }
    runner = new ScheduleRunner(trials, races);
    coverage = new CoverageWarnings(trials, hooks);
    coverage.review(programOrder);
    confirmer = new ChangeConfirmer(runner, baseline, coverage, warnings::add, options);
  }

  /**
   * Shakes a program.
   *
   * @param hooks those with which {@code trials} runs it
   * @param progress receives a description of each run before it starts
   * @throws IOException if the program cannot be started, or has no command that can be held back
   */
  public static ShakeResult run(
      TrialRunner trials, HookSet hooks, SearchOptions options, Consumer<String> progress)
      throws IOException {
    progress.accept("program order");
    Trial programOrder = trials.run(new TrialRequest(0, List.of(), false, 1, "program-order"));
    ExitStatus exit = programOrder.exitStatus();
    boolean held = programOrder.logged(ScheduleLog.Fact.HELD);
    if (exit.reason() != ExitStatus.Reason.EXITED || !(held || exit.succeeded())) {
      ShakenRun only = programOrder.run();
      return new ShakeResult(
          only, trials.ranks(), 0, 1, null, only, List.of(), List.of(), List.of());
    }
    if (!held) {
      throw new IOException(
          "nothing can be shaken, since no command could be held back: "
              + hooks.whyNothingWasHeld(programOrder.logged(ScheduleLog.Fact.UNHELD)));
    }
    return new ScheduleSearch(trials, hooks, programOrder, options).search(progress);
  }

  private ShakeResult search(Consumer<String> progress) throws IOException {
    int count = chooseScheduleCount();
    long lastSeed = options.firstSeed() + count - 1;
    try {
      for (int i = 0; i < count; i++) {
        progress.accept("schedule " + (i + 1) + " of " + count);
        long seed = options.firstSeed() + i;
        Trial trial = trySeed(seed);
        schedules++;
        if (baseline.firstChange(trial) != null) {
          progress.accept("seed " + seed + " changed something; trying it and program order again");
          ShakeResult.Counterexample confirmed = confirmer.confirm(trial);
          if (confirmed != null) {
            return result(narrow(trial, confirmed, lastSeed), null);
          }
        }
        trial.discard();
      }
      return result(null, null);
    } catch (SearchStoppedException stop) {
      return result(null, stop.trial.run());
    }
  }

  private int chooseScheduleCount() {
    Integer requested = options.runs();
    if (requested != null) {
      return requested;
    }
    int needed = races.all().size() + UNTARGETED_RUNS;
    if (needed > MAX_DEFAULT_RUNS) {
      warnings.add(
          "there are too many races for %s schedules to include those that need no race; give --runs %s"
              .formatted(MAX_DEFAULT_RUNS, needed));
    }
    return Math.clamp(needed, DEFAULT_RUNS, MAX_DEFAULT_RUNS);
  }

  private Trial trySeed(long seed) throws IOException, SearchStoppedException {
    Trial trial = runner.run(seed, 1, "seed-" + seed);
    races.recordReversals(trial);
    coverage.review(trial);
    if (trial.run().hasDumps() && !programOrder.run().hasDumps()) {
      warnings.add("only other schedules than program order dump tensors, so none was compared");
    }
    for (Finding finding : races.newIn(trial)) {
      String warning =
          "a race appears only under other schedules: " + CoverageWarnings.describe(finding);
      warnings.add(warning);
      newRaceWarnings.add(warning);
    }
    return trial;
  }

  /**
   * Looks for a counterexample that reverses fewer races. Holding one command back also holds every
   * command that waits for it, so one seed may reverse several races of which only one matters.
   */
  private ShakeResult.Counterexample narrow(
      Trial trial, ShakeResult.Counterexample confirmed, long lastSeed)
      throws IOException, SearchStoppedException {
    List<Integer> reversed = trial.reversed();
    List<Long> seeds =
        reversed.stream()
            .map(race -> race + 1L)
            .filter(seed -> seed > trial.seed() && seed <= lastSeed)
            .limit(MAX_NARROWING_RUNS)
            .toList();
    for (long seed : seeds) {
      Trial candidate = trySeed(seed);
      boolean narrower =
          candidate.reversed().size() < reversed.size()
              && !candidate.reversed().isEmpty()
              && baseline.firstChange(candidate) != null;
      ShakeResult.Counterexample better = narrower ? confirmer.confirm(candidate) : null;
      if (better != null) {
        trial.discard();
        return narrow(candidate, better, lastSeed);
      }
      candidate.discard();
    }
    return confirmed;
  }

  private ShakeResult result(
      ShakeResult.@Nullable Counterexample counterexample, @Nullable ShakenRun stopped)
      throws IOException {
    boolean stable = counterexample == null && stopped == null;
    warnings.addAll(coverage.warnings());
    if (stable) {
      for (Finding race : races.neverReversed()) {
        warnings.add("no schedule reversed this race: " + CoverageWarnings.describe(race));
      }
      warnings.addAll(baseline.warnings());
    } else {
      warnings.removeAll(newRaceWarnings);
    }
    var setAside = new ArrayList<>(baseline.exclusionNotes());
    confirmer.pollNote().ifPresent(setAside::add);
    if (stable && coverage.releasedWhileIdle()) {
      setAside.add(
          "some held commands were released because the host made no call for a while, so what it did after that pause was not shaken");
    }
    return new ShakeResult(
        programOrder.run(),
        trials.ranks(),
        schedules,
        trials.count(),
        counterexample,
        stopped,
        races.reversed(),
        List.copyOf(warnings),
        setAside);
  }
}
