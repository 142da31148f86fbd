package dev.weir.sanitizer.collective.deadlock;

import dev.weir.sanitizer.collective.match.CallSequence;
import dev.weir.sanitizer.collective.mismatch.Mismatch;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.rank.RankProcess;
import dev.weir.sanitizer.collective.rank.Roster;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Something that may yet happen, in a {@link WaitGraph}, with what must happen first. */
final class WaitNode {
  /** How many of its needs must be able to happen. */
  enum Rule {
    ALL,
    ANY,
    NEVER
  }

  /** What happens. Equal goals are one node. */
  sealed interface Goal {}

  /** A process enters another call. */
  record Progress(RankProcess process) implements Goal {}

  /** A thread's wait ends. */
  record Wakeup(RankProcess process, List<Long> calls) implements Goal {}

  /** A call starts. */
  record Start(RankProcess process, long call) implements Goal {}

  /** A call completes. */
  record Completion(RankProcess process, long call) implements Goal {}

  /** The peers that a slot's calls need start theirs. Each need is one rank's. */
  record Arrival(CallSequence sequence, long seq, NeededPeers peers) implements Goal {}

  /** Any rank sends to a receive from any source. Each need is one rank's. */
  record AnySend(Roster roster) implements Goal {}

  /** A rank that has left enters a call after all. */
  record Return(Roster roster, int rank) implements Goal {}

  /** Mismatched calls complete. */
  record Recovery(Roster roster, long seq, @Nullable CallSequence sequence) implements Goal {}

  final Goal goal;
  final Rule rule;
  final List<WaitNode> needs = new ArrayList<>(2);
  final List<WaitNode> dependents = new ArrayList<>(2);

  /** Whose each need is, for an {@link Arrival} or an {@link AnySend}. */
  List<Integer> ranks = List.of();

  /** The call of a {@link Completion}. */
  @Nullable Participant participant;

  /** The need of a {@link Completion} that is its peers'. */
  @Nullable WaitNode peers;

  /** The mismatch of a {@link Recovery}. */
  @Nullable Mismatch mismatch;

  /** Whether it can happen. Every node starts as stuck, until its needs show otherwise. */
  boolean isPossible;

  private int possibleNeeds;

  WaitNode(Goal goal, Rule rule) {
    this.goal = goal;
    this.rule = rule;
  }

  void need(WaitNode other) {
    needs.add(other);
    other.dependents.add(this);
  }

  void need(int rank, WaitNode other) {
    ranks = ranks.isEmpty() ? new ArrayList<>() : ranks;
    ranks.add(rank);
    need(other);
  }

  /** Counts one more need as possible. */
  void satisfyNeed() {
    possibleNeeds++;
  }

  boolean isSatisfied() {
    return switch (rule) {
      case ALL -> possibleNeeds == needs.size();
      case ANY -> possibleNeeds > 0;
      case NEVER -> false;
    };
  }

  /** The needs that keep it from happening. A mismatch is a cause in itself. */
  List<WaitNode> blockers() {
    return goal instanceof Recovery
        ? List.of()
        : needs.stream().filter(need -> !need.isPossible).toList();
  }

  /** The ranks of its needs that cannot happen. */
  List<Integer> awaitedRanks() {
    return IntStream.range(0, ranks.size())
        .filter(at -> !needs.get(at).isPossible)
        .mapToObj(ranks::get)
        .distinct()
        .sorted()
        .toList();
  }
}
