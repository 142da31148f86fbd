package dev.weir.sanitizer.collective.mismatch;

import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.rank.RankProcess;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.trace.Severity;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * One occurrence of a {@code collective-mismatch}.
 *
 * @param calls the number of each process's call
 */
public record Mismatch(
    CollectiveFinding finding, Mismatch.Effect effect, Map<RankProcess, Long> calls) {
  /** What it does to the job. */
  public enum Effect {
    /** The calls complete, perhaps with wrong numbers. */
    COMPLETES,
    /** The calls may never complete, but later ones are paired as the program meant. */
    MAY_HANG,
    /** The ranks' later calls on the group are no longer paired as the program meant. */
    OUT_OF_STEP
  }

  static Mismatch of(CollectiveFinding finding, Effect effect, List<Participant> calls) {
    var numbers = new LinkedHashMap<RankProcess, Long>();
    calls.forEach(each -> numbers.put(each.process(), each.call().number()));
    return new Mismatch(finding, effect, numbers);
  }

  /** A copy for calls that the backend completes, and that may be meant as they are. */
  Mismatch asWarning() {
    return new Mismatch(RankFindings.with(finding, Severity.WARNING, 1), Effect.COMPLETES, calls);
  }
}
