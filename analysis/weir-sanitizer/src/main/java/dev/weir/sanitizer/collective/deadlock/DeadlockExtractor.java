package dev.weir.sanitizer.collective.deadlock;

import dev.weir.sanitizer.collective.match.CollectiveSequence;
import dev.weir.sanitizer.collective.mismatch.LineDivergence;
import dev.weir.sanitizer.collective.mismatch.Mismatch;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.rank.RankProcess;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Reads the deadlocks, and the mismatches that ranks hang in, off a solved {@link WaitGraph}. */
final class DeadlockExtractor {
  private static final Comparator<WaitNode> CALL_ORDER =
      Comparator.<WaitNode>comparingLong(node -> participant(node).call().number())
          .thenComparingInt(node -> participant(node).rank());

  /** A deadlock whose ranks behind are not known yet. */
  private record Core(
      List<WaitNode> waiting, List<Deadlock.Absentee> absent, List<WaitNode> behind) {}

  private final List<Mismatch> mismatches = new ArrayList<>();
  private final List<Core> cores = new ArrayList<>();
  private final Map<WaitNode, Core> coreOf = new LinkedHashMap<>();

  /** Explains the stuck roots of a graph. */
  DeadlockExtractor(List<WaitNode> stuck) {
    var returns = new LinkedHashSet<WaitNode>();
    for (List<WaitNode> cause : RootCauses.of(stuck)) {
      WaitNode first = cause.getFirst();
      if (first.mismatch != null) {
        mismatches.add(first.mismatch);
      } else if (cause.size() == 1) {
        returns.add(first);
      } else {
        addCycle(cause);
      }
    }
    addDepartures(returns, reachableFrom(stuck));
    addRanksBehind(stuck);
  }

  List<Mismatch> mismatches() {
    return mismatches;
  }

  List<Deadlock> deadlocks() {
    return cores.stream()
        .map(core -> new Deadlock(waiters(core.waiting), core.absent, waiters(core.behind)))
        .toList();
  }

  private static Participant participant(WaitNode completion) {
    return Objects.requireNonNull(completion.participant);
  }

  private static Set<WaitNode> reachableFrom(List<WaitNode> stuck) {
    var reached = new HashSet<>(stuck);
    var unvisited = new ArrayDeque<>(stuck);
    while (!unvisited.isEmpty()) {
      unvisited.remove().blockers().stream().filter(reached::add).forEach(unvisited::add);
    }
    return reached;
  }

  private void addCycle(List<WaitNode> component) {
    var members = new HashSet<>(component);
    var earliest = new LinkedHashMap<RankProcess, WaitNode>();
    component.stream()
        .filter(node -> members.contains(node.peers))
        .sorted(CALL_ORDER)
        .forEach(node -> earliest.putIfAbsent(participant(node).process(), node));
    var core = new Core(List.copyOf(earliest.values()), List.of(), new ArrayList<>());
    cores.add(core);
    component.forEach(node -> coreOf.put(node, core));
  }

  /** A rank that leaves early abandons many calls, and is reported for the first of them only. */
  private void addDepartures(Set<WaitNode> returns, Set<WaitNode> reachable) {
    var callsOfSlot = new LinkedHashMap<WaitNode, List<WaitNode>>();
    returns.stream()
        .flatMap(node -> node.dependents.stream())
        .distinct()
        .filter(reachable::contains)
        .flatMap(slot -> slot.dependents.stream())
        .sorted(CALL_ORDER)
        .forEach(call -> callsOfSlot.computeIfAbsent(call.peers, _ -> new ArrayList<>()).add(call));
    var coreOfProcess = new HashMap<RankProcess, Core>();
    callsOfSlot.forEach(
        (slot, calls) -> {
          List<WaitNode> left = slot.needs.stream().filter(returns::contains).toList();
          List<Deadlock.Absentee> absent = left.stream().map(DeadlockExtractor::absentee).toList();
          Core core =
              absent.stream()
                  .map(each -> coreOfProcess.get(each.process()))
                  .filter(Objects::nonNull)
                  .findFirst()
                  .orElse(null);
          if (core == null) {
            core = new Core(calls, absent, new ArrayList<>());
            cores.add(core);
          }
          for (WaitNode node : left) {
            coreOfProcess.putIfAbsent(absentee(node).process(), core);
            coreOf.putIfAbsent(node, core);
          }
        });
  }

  private static Deadlock.Absentee absentee(WaitNode node) {
    var goal = (WaitNode.Return) node.goal;
    return new Deadlock.Absentee(
        goal.rank(),
        Objects.requireNonNull(goal.roster().process(goal.rank())),
        goal.roster().departure(goal.rank()));
  }

  /** Searches back from the cores, and notes for each node the nearest call on its way there. */
  private void addRanksBehind(List<WaitNode> stuck) {
    var callOf = new HashMap<WaitNode, WaitNode>();
    var unvisited = new ArrayDeque<>(coreOf.keySet());
    while (!unvisited.isEmpty()) {
      WaitNode node = unvisited.remove();
      Core core = Objects.requireNonNull(coreOf.get(node));
      WaitNode call = node.peers != null && !node.peers.isPossible ? node : callOf.get(node);
      for (WaitNode dependent : node.dependents) {
        if (!dependent.isPossible && coreOf.putIfAbsent(dependent, core) == null) {
          if (call != null) {
            callOf.put(dependent, call);
          }
          unvisited.add(dependent);
        }
      }
    }
    var shown = new HashSet<RankProcess>();
    cores.forEach(core -> core.waiting.forEach(call -> shown.add(participant(call).process())));
    for (WaitNode root : stuck) {
      Core core = coreOf.get(root);
      WaitNode call = callOf.get(root);
      if (core != null && call != null && shown.add(participant(call).process())) {
        core.behind.add(call);
      }
    }
  }

  private static List<Deadlock.Waiters> waiters(List<WaitNode> calls) {
    var bySlot = new LinkedHashMap<WaitNode, List<Participant>>();
    calls.stream()
        .sorted(Comparator.comparingInt(call -> participant(call).rank()))
        .forEach(
            call ->
                bySlot.computeIfAbsent(call.peers, _ -> new ArrayList<>()).add(participant(call)));
    var waiters = new ArrayList<Deadlock.Waiters>();
    bySlot.forEach(
        (slot, same) -> {
          LineDivergence divergence =
              slot.goal instanceof WaitNode.Arrival arrival
                      && arrival.sequence() instanceof CollectiveSequence collectives
                  ? collectives.divergenceBefore(same)
                  : null;
          waiters.add(new Deadlock.Waiters(same, awaited(slot, same), divergence));
        });
    return waiters;
  }

  /** A call does not wait for its own rank, unless there is no other. */
  private static List<Integer> awaited(WaitNode slot, List<Participant> calls) {
    List<Integer> all = slot.awaitedRanks();
    var own = new HashSet<>(Participant.ranks(calls));
    List<Integer> others = all.stream().filter(rank -> !own.contains(rank)).toList();
    return others.isEmpty() ? all : others;
  }
}
