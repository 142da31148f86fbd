package dev.weir.run.shake;

import static dev.weir.run.shake.ScheduleRunner.TEMPORARY_FOLDER;

import dev.weir.diff.result.Difference;
import dev.weir.results.check.RelatedFindings;
import dev.weir.results.shake.ResultChange;
import dev.weir.results.shake.ShakeResult;
import dev.weir.sanitizer.Finding;
import dev.weir.schedule.ScheduleLog;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a schedule really caused a change. It reruns the schedule and program order in
 * turn, and rules out timings, counts of polls and noise.
 */
final class ChangeConfirmer {
  /** How often a change must recur if a reported race explains it. */
  private static final int EXPLAINED_ROUNDS = 3;

  /** How often it must recur, without fail, if none does. */
  private static final int UNEXPLAINED_ROUNDS = 5;

  /** An explained change may fail to recur in a third of this many rounds, and still count. */
  private static final int MAX_ROUNDS = 12;

  /** How much slower each slowed run is than the one before it. */
  private static final int SLOWNESS = 3;

  private final ScheduleRunner runner;
  private final ProgramOrderBaseline baseline;
  private final CoverageWarnings coverage;
  private final Consumer<String> warnings;
  private final boolean ignoresTimings;
  private final @Nullable Integer requestedRounds;
  private boolean hasSlowedProgramOrder;
  private @Nullable String pollNote;

  ChangeConfirmer(
      ScheduleRunner runner,
      ProgramOrderBaseline baseline,
      CoverageWarnings coverage,
      Consumer<String> warnings,
      SearchOptions options) {
    this.runner = runner;
    this.baseline = baseline;
    this.coverage = coverage;
    this.warnings = warnings;
    ignoresTimings = options.ignored().timings();
    requestedRounds = options.confirmations();
  }

  /** A note for the user, if a change was attributed to a count of polls. */
  Optional<String> pollNote() {
    return Optional.ofNullable(pollNote);
  }

  /** Returns a counterexample, or null if the trial's change was not caused by its schedule. */
  ShakeResult.@Nullable Counterexample confirm(Trial trial)
      throws IOException, SearchStoppedException {
    List<Finding> suspects = runner.races().suspectsIn(trial);
    if (trial.timedOut()
        && (trial.reversed().isEmpty() || trial.logged(ScheduleLog.Fact.OVERRAN))) {
      throw new SearchStoppedException(trial);
    }
    int allowedMisses = suspects.isEmpty() ? 0 : MAX_ROUNDS / 3;
    int roundsWithoutMiss =
        Objects.requireNonNullElse(
            requestedRounds, suspects.isEmpty() ? UNEXPLAINED_ROUNDS : EXPLAINED_ROUNDS);
    if (roundsWithoutMiss == 0) {
      return unconfirmed(trial, suspects);
    }
    ProgramOrderBaseline expected = baseline;
    int misses = 0;
    for (int round = 1; ; round++) {
      rerunProgramOrder(expected, 1);
      if (round == 1) {
        learnTimings(trial);
        expected = allowingForPolls(trial);
      }
      ResultChange change = expected.firstChange(trial);
      if (change == null) {
        return null;
      }
      Trial replay = runner.run(trial.seed(), 1, TEMPORARY_FOLDER);
      ResultChange replayed = expected.firstChange(replay);
      replay.discard();
      misses += replayed != null && replayed.location().equals(change.location()) ? 0 : 1;
      if (misses > allowedMisses) {
        warnOfNoise(trial, expected, UNEXPLAINED_ROUNDS - round);
        return null;
      }
      if (round >= Math.max(misses > 0 ? MAX_ROUNDS : 0, roundsWithoutMiss)) {
        return new ShakeResult.Counterexample(
            trial.run(), change, likeliestFirst(suspects, change), misses == 0);
      }
    }
  }

  private ShakeResult.Counterexample unconfirmed(Trial trial, List<Finding> suspects)
      throws IOException {
    warnings.accept(
        "--confirm 0 left the change unconfirmed, so it may be a timing or the program's own randomness");
    ResultChange change = Objects.requireNonNull(baseline.firstChange(trial));
    return new ShakeResult.Counterexample(
        trial.run(), change, likeliestFirst(suspects, change), true);
  }

  /**
   * A change that does not recur is still worth a warning, unless program order varies there too.
   */
  private void warnOfNoise(Trial trial, ProgramOrderBaseline expected, int rounds)
      throws IOException, SearchStoppedException {
    for (int i = 0; i < rounds && expected.firstChange(trial) != null; i++) {
      rerunProgramOrder(expected, 1);
    }
    if (expected.firstChange(trial) != null) {
      warnings.accept(
          "seed %s changed the result, but seldom when it was tried again; that is taken for noise"
              .formatted(trial.seed()));
    }
  }

  /** A slowed run that fails may have missed a deadline of the program's, so it is not learned. */
  private void rerunProgramOrder(ProgramOrderBaseline expected, int slowness)
      throws IOException, SearchStoppedException {
    Trial programOrder = runner.run(0, slowness, TEMPORARY_FOLDER);
    if (slowness == 1 || baseline.endsAlike(programOrder)) {
      coverage.review(programOrder);
      baseline.learn(programOrder);
      if (!expected.equals(baseline)) {
        expected.learn(programOrder);
      }
    }
    programOrder.discard();
  }

  /**
   * Finds timings: output that changes with time while the order stays the same. Slowing program
   * order reveals most of them. It misses the time that the host spends waiting without a call,
   * since in program order it never has to wait. That time grows with how long the schedule holds
   * commands back from an idle host, so the schedule is slowed too.
   */
  private void learnTimings(Trial trial) throws IOException, SearchStoppedException {
    if (!ignoresTimings) {
      return;
    }
    if (!hasSlowedProgramOrder && changesOutput(trial)) {
      hasSlowedProgramOrder = true;
      rerunProgramOrder(baseline, SLOWNESS);
    }
    if (!trial.logged(ScheduleLog.Fact.IDLED) || !changesOutput(trial)) {
      return;
    }
    Trial slower = runner.run(trial.seed(), SLOWNESS, "slower");
    ProgramOrderBaseline tentative = baseline.copy();
    tentative.learnGrowing(List.of(trial, slower));
    if (!Objects.equals(tentative.firstChange(trial), baseline.firstChange(trial))) {
      Trial slowest = runner.run(trial.seed(), SLOWNESS * SLOWNESS, TEMPORARY_FOLDER);
      baseline.learnGrowing(List.of(trial, slower, slowest));
      slowest.discard();
    }
    slower.discard();
  }

  private boolean changesOutput(Trial trial) throws IOException {
    return baseline.firstChange(trial) instanceof ResultChange.OutputChange;
  }

  /**
   * The baseline for a trial in which some polls failed. A control run gets the same answers with
   * the work done. So a count of polls changes there too, while using a result too soon does not.
   */
  private ProgramOrderBaseline allowingForPolls(Trial trial)
      throws IOException, SearchStoppedException {
    ResultChange change = baseline.firstChange(trial);
    if (change == null
        || !trial.logged(ScheduleLog.Fact.REFUSED)
        || !runner.races().newIn(trial).isEmpty()) {
      return baseline;
    }
    Trial control = runner.runControl(trial.seed());
    ResultChange inControl = baseline.firstChange(control);
    ProgramOrderBaseline expected = baseline;
    if (inControl != null
        && inControl.location().equals(change.location())
        && baseline.endsAlike(control)) {
      expected = baseline.copy();
      expected.learn(control);
      if (pollNote == null) {
        pollNote =
            "what comes of a poll's failing is set aside, since a correct program may count its polls"
                + (inControl instanceof ResultChange.OutputChange line
                    ? ", as in "
                        + ResultChange.OutputChange.describePair(
                            line.expectedBytes(), line.actualBytes())
                    : "");
      }
    }
    control.discard();
    return expected;
  }

  private static List<Finding> likeliestFirst(List<Finding> races, ResultChange change) {
    return change instanceof ResultChange.TensorChange(Difference difference)
        ? races.stream()
            .sorted(
                Comparator.comparing(
                    race -> !RelatedFindings.touches(race, difference.provenanceEntry())))
            .toList()
        : races;
  }
}
