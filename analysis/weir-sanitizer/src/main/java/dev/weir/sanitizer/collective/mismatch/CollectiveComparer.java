package dev.weir.sanitizer.collective.mismatch;

import dev.weir.sanitizer.collective.rank.GroupInfo;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Compares the calls of one group's collectives, in order. */
public final class CollectiveComparer {
  /** How many later calls of each rank help to explain a mismatch. */
  public static final int LOOKAHEAD = Shift.LOOKAHEAD;

  private final GroupInfo group;
  private final CallHistory history = new CallHistory();
  private final LineDivergenceDetector divergences = new LineDivergenceDetector();
  private final Map<Long, ExchangeBalance> balances = new HashMap<>();

  /** Starts at the group's first collective. */
  public CollectiveComparer(GroupInfo group) {
    this.group = group;
  }

  /** Takes one member's splits in an uneven all-to-all. */
  public void addSplits(long seq, int rank, ExchangeSplits splits) {
    balances
        .computeIfAbsent(seq, _ -> new ExchangeBalance(group.size()))
        .add(group.indexOf(rank), splits);
  }

  /** Takes back the splits of a call that was rejected. */
  public void removeSplits(long seq, int rank, ExchangeSplits splits) {
    ExchangeBalance balance = balances.get(seq);
    if (balance != null) {
      balance.remove(group.indexOf(rank), splits);
    }
  }

  /** Compares the calls of a collective, and changes nothing. */
  public @Nullable Mismatch compare(long seq, List<Participant> calls) {
    if (calls.size() < 2) {
      return null;
    }
    List<Aspect> aspects = Aspect.differingAmong(calls);
    if (!aspects.isEmpty()) {
      Diagnosis diagnosis = Diagnosis.of(calls, aspects, history);
      return MismatchWording.describe(diagnosis, calls, divergences.divergenceGiven(calls));
    }
    for (Aspect aspect : Aspect.UNENFORCED) {
      if (aspect.differsAmong(calls)) {
        return MismatchWording.describe(Diagnosis.ofPaired(calls, aspect), calls, null).asWarning();
      }
    }
    return calls.getFirst().call().kind() == Kind.ALL_TO_ALL
        ? ExchangeComparer.compare(group, calls, balances.get(seq))
        : null;
  }

  /** Moves past a collective, and learns from it if its calls agree. */
  public void advance(long seq, List<Participant> calls, boolean agree) {
    balances.remove(seq);
    if (agree) {
      history.add(calls.getFirst().call());
      divergences.addAgreeing(seq, calls);
    }
  }

  /** Where the ranks' lines diverged unnoticed, if they did shortly before these calls. */
  public @Nullable LineDivergence divergenceBefore(List<Participant> calls) {
    return divergences.divergenceGiven(calls);
  }
}
