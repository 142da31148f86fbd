package dev.weir.sanitizer.collective.deadlock;

import dev.weir.sanitizer.collective.rank.GroupInfo;
import dev.weir.sanitizer.collective.rank.LoggedCall;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import java.util.List;

/** The ranks whose calls must have started before a call can complete. */
enum NeededPeers {
  ALL,
  ROOT,
  NONE;

  /**
   * The fewest that any backend needs: those whose data the call's result depends on. gloo also
   * completes no send before its receive has started.
   */
  static NeededPeers atLeast(Participant participant) {
    LoggedCall call = participant.call();
    GroupInfo group = participant.member().group();
    List<Long> sizes = call.signature().sizes();
    if (sizes != null && sizes.contains(0L)) {
      return NONE;
    }
    if (group.isGloo() && group.size() == 2 && call.kind() != Kind.OTHER) {
      return ALL;
    }
    if (call.signature().isRooted() && group.indexOf(call.peer()) < 0) {
      return NONE;
    }
    boolean isRoot = call.peer() == participant.rank();
    return switch (call.kind()) {
      case ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER, BARRIER, RECEIVE -> ALL;
      case ALL_TO_ALL -> sizes != null ? ALL : NONE;
      case SEND, CREATE_GROUP -> group.isGloo() ? ALL : NONE;
      case BROADCAST -> isRoot ? NONE : ROOT;
      case SCATTER -> !isRoot ? ROOT : group.isGloo() ? ALL : NONE;
      case REDUCE -> isRoot ? ALL : NONE;
      case GATHER -> isRoot ? ALL : group.isGloo() ? ROOT : NONE;
      case OTHER -> NONE;
    };
  }
}
