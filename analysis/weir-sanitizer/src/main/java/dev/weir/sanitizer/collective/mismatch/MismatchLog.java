package dev.weir.sanitizer.collective.mismatch;

import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.collective.rank.RankProcess;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.sanitizer.finding.SourcePair;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The mismatches of one job.
 *
 * <p>A rank that is out of step in one group is usually out of step in its others too, and then
 * deadlocks. That is one bug, so only the first such mismatch of each process is reported.
 */
public final class MismatchLog {
  private final Suppressions suppressions;
  private final Consumer<CollectiveFinding> onFirstSight;
  private final Map<SourcePair, Mismatch> seen = new HashMap<>();
  private final FindingTally inStep = new FindingTally();
  private final List<Mismatch> outOfStep = new ArrayList<>();
  private final List<Mismatch> suppressedOutOfStep = new ArrayList<>();
  private long suppressed;

  /** Passes the first mismatch at each pair of source lines to {@code onFirstSight}. */
  public MismatchLog(Suppressions suppressions, Consumer<CollectiveFinding> onFirstSight) {
    this.suppressions = suppressions;
    this.onFirstSight = onFirstSight;
  }

  /** Whether a rule silences a mismatch. */
  public boolean isSuppressed(Mismatch mismatch) {
    return RankFindings.isSuppressed(mismatch.finding(), suppressions);
  }

  /** Adds a mismatch. Returns the first one at its source lines, or null if it is suppressed. */
  public @Nullable Mismatch add(Mismatch mismatch) {
    boolean isOutOfStep = mismatch.effect() == Mismatch.Effect.OUT_OF_STEP;
    if (isSuppressed(mismatch)) {
      suppressed++;
      if (isOutOfStep) {
        suppressedOutOfStep.add(mismatch);
      }
      return null;
    }
    if (isOutOfStep) {
      outOfStep.add(mismatch);
    } else {
      inStep.add(mismatch.finding());
    }
    Mismatch first = seen.putIfAbsent(SourcePair.of(mismatch.finding().finding()), mismatch);
    if (first == null) {
      onFirstSight.accept(mismatch.finding());
    }
    return first == null ? mismatch : first;
  }

  /** How many mismatches were suppressed. */
  public long suppressed() {
    return suppressed;
  }

  /** The suppressed mismatches after which their groups were not matched. */
  public List<Mismatch> suppressedOutOfStep() {
    return suppressedOutOfStep;
  }

  /** Whether some group was not matched past a mismatch that is reported. */
  public boolean hasOutOfStep() {
    return !outOfStep.isEmpty();
  }

  /**
   * Where a process first fell out of step.
   *
   * @param call the number of its call
   * @param cause the mismatch that is reported for it
   */
  public record Onset(long call, Mismatch cause) {}

  /** Where each process that is out of step became so. */
  public Map<RankProcess, Onset> onsets() {
    return fold(_ -> {});
  }

  /** The mismatches to report. */
  public List<CollectiveFinding> findings() {
    var findings = new ArrayList<>(inStep.toList());
    var _ = fold(cause -> findings.add(cause.finding()));
    return findings;
  }

  private Map<RankProcess, Onset> fold(Consumer<Mismatch> onCause) {
    var onsets = new HashMap<RankProcess, Onset>();
    outOfStep.sort(
        Comparator.<Mismatch>comparingLong(each -> Collections.min(each.calls().values()))
            .thenComparing(each -> each.finding().finding().message()));
    for (Mismatch mismatch : outOfStep) {
      Mismatch cause = earlierCause(mismatch.calls(), onsets).orElse(null);
      if (cause == null) {
        cause = mismatch;
        onCause.accept(cause);
      }
      for (Map.Entry<RankProcess, Long> call : mismatch.calls().entrySet()) {
        onsets.merge(
            call.getKey(),
            new Onset(call.getValue(), cause),
            (one, other) -> one.call <= other.call ? one : other);
      }
    }
    return onsets;
  }

  /** The mismatch that had already put one of these calls' processes out of step. */
  public static Optional<Mismatch> earlierCause(
      Map<RankProcess, Long> calls, Map<RankProcess, Onset> onsets) {
    for (Map.Entry<RankProcess, Long> call : calls.entrySet()) {
      Onset onset = onsets.get(call.getKey());
      if (onset != null && onset.call <= call.getValue()) {
        return Optional.of(onset.cause);
      }
    }
    return Optional.empty();
  }
}
