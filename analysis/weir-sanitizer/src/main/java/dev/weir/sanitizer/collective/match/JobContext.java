package dev.weir.sanitizer.collective.match;

import dev.weir.sanitizer.collective.mismatch.MismatchLog;
import dev.weir.sanitizer.collective.rank.Member;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.Executor;

/** What the groups of one job share: its mismatches, its counts, and how it is matched. */
public final class JobContext {
  private final MismatchLog mismatches;
  private final Executor later;
  private final int maxSkew;
  private final SortedMap<Integer, Member> lateMembers = new TreeMap<>();
  private long entered;
  private long matched;

  JobContext(MismatchLog mismatches, Executor later, int maxSkew) {
    this.mismatches = mismatches;
    this.later = later;
    this.maxSkew = maxSkew;
  }

  /** The job's mismatches. */
  public MismatchLog mismatches() {
    return mismatches;
  }

  /** Runs an action once the current event is done, so that a long chain needs no deep stack. */
  void runLater(Runnable action) {
    later.execute(action);
  }

  /** How many calls one rank may be ahead before they are matched without the ranks behind. */
  public int maxSkew() {
    return maxSkew;
  }

  void noteLateCall(Member member) {
    lateMembers.putIfAbsent(member.rank(), member);
  }

  /** By rank, those with a call that arrived after its peers' had been matched without it. */
  public SortedMap<Integer, Member> lateMembers() {
    return lateMembers;
  }

  void countEntered(int calls) {
    entered += calls;
  }

  void countMatched(int calls) {
    matched += calls;
  }

  /** How many calls the job's ranks have entered. */
  public long entered() {
    return entered;
  }

  /** How many of them were compared with their peers'. */
  public long matched() {
    return matched;
  }
}
