package dev.weir.sanitizer.collective.simulation;

import dev.weir.sanitizer.collective.simulation.RandomJob.Operation;
import dev.weir.sanitizer.collective.simulation.RandomJob.Statement;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Runs a job under every interleaving of its ranks, or if it is large, under two opposite ones. It
 * shares nothing with the matcher: it knows the programs, and sees a deadlock only as a state from
 * which no rank can go on.
 *
 * <p>A state is the number of statements that each rank has begun. A call completes when all its
 * peers have entered a call that fits, and the calls before those in their streams are complete.
 */
final class Simulator {
  /**
   * One rank's call.
   *
   * @param index its place in the rank's program
   * @param turn its number among the rank's collectives on the group, or among its sends or its
   *     receives with that peer
   * @param after the call before it in its stream, or null
   */
  record RankCall(int rank, int index, int turn, Operation operation, RankCall after) {}

  private static final int MAX_STATES = 500;

  private final RandomJob job;
  private final Map<List<Integer>, List<Integer>> blockedIn = new HashMap<>();
  private final List<RankCall> calls = new ArrayList<>();

  Simulator(RandomJob job) {
    this.job = job;
    for (int rank = 0; rank < job.ranks(); rank++) {
      List<Statement> program = job.programs().get(rank);
      var own = new ArrayList<RankCall>();
      RankCall lastInStream = null;
      for (int index = 0; index < program.size(); index++) {
        if (program.get(index) instanceof Operation operation) {
          long earlier = own.stream().filter(each -> sameQueue(each.operation, operation)).count();
          own.add(new RankCall(rank, index, (int) earlier + 1, operation, lastInStream));
          lastInStream = job.onDevice() && !operation.async() ? own.getLast() : lastInStream;
        }
      }
      calls.addAll(own);
    }
  }

  List<Integer> start() {
    return Collections.nCopies(job.ranks(), 0);
  }

  /**
   * Every state in which no rank can begin another statement. A job with too many interleavings
   * follows only those that take the lowest or the highest rank for as long as they can.
   */
  Set<List<Integer>> finalStates() {
    long states = job.programs().stream().mapToLong(List::size).reduce(1, (a, b) -> a * (b + 1));
    if (states > MAX_STATES) {
      return new HashSet<>(List.of(run(List::getFirst), run(List::getLast)));
    }
    var finals = new HashSet<List<Integer>>();
    var seen = new HashSet<>(List.of(start()));
    var open = new ArrayDeque<>(seen);
    while (!open.isEmpty()) {
      List<Integer> state = open.pop();
      List<Integer> runnable = runnable(state);
      if (runnable.isEmpty()) {
        finals.add(state);
      }
      runnable.stream().map(rank -> step(state, rank)).filter(seen::add).forEach(open::push);
    }
    return finals;
  }

  private List<Integer> run(Function<List<Integer>, Integer> choose) {
    List<Integer> state = start();
    while (!runnable(state).isEmpty()) {
      state = step(state, choose.apply(runnable(state)));
    }
    return state;
  }

  List<Integer> runnable(List<Integer> state) {
    List<Integer> blocked = blocked(state);
    return IntStream.range(0, job.ranks())
        .filter(rank -> !blocked.contains(rank))
        .filter(rank -> state.get(rank) < job.programs().get(rank).size())
        .boxed()
        .toList();
  }

  static List<Integer> step(List<Integer> state, int rank) {
    var next = new ArrayList<>(state);
    next.set(rank, state.get(rank) + 1);
    return next;
  }

  List<Integer> blocked(List<Integer> state) {
    return blockedIn.computeIfAbsent(state, this::findBlocked);
  }

  private List<Integer> findBlocked(List<Integer> state) {
    Set<RankCall> completed = completed(entered(state));
    return IntStream.range(0, job.ranks())
        .filter(rank -> !completed.containsAll(awaited(state, rank)))
        .boxed()
        .toList();
  }

  /** The calls that the rank's latest statement waits for, whether or not they are complete. */
  List<RankCall> awaited(List<Integer> state, int rank) {
    int index = state.get(rank) - 1;
    List<RankCall> own = entered(state).stream().filter(call -> call.rank == rank).toList();
    if (index >= 0 && job.programs().get(rank).get(index) instanceof Operation operation) {
      return operation.async() || job.onDevice() ? List.of() : List.of(own.getLast());
    }
    return own;
  }

  List<RankCall> entered(List<Integer> state) {
    return calls.stream().filter(call -> call.index < state.get(call.rank)).toList();
  }

  /** The entered calls that some peer has paired with a different one. */
  List<RankCall> mismatched(List<Integer> state) {
    List<RankCall> entered = entered(state);
    return entered.stream()
        .filter(
            call ->
                partners(call, entered).stream()
                    .anyMatch(
                        other ->
                            !fits(call.operation, other.operation)
                                || !Objects.equals(
                                    call.operation.reduction(), other.operation.reduction())))
        .toList();
  }

  /** The entered calls that complete, found by adding to them until no more can be added. */
  private Set<RankCall> completed(List<RankCall> entered) {
    Set<RankCall> completed = Collections.newSetFromMap(new IdentityHashMap<>());
    for (int known = -1; known < completed.size(); ) {
      known = completed.size();
      for (RankCall call : entered) {
        if (!completed.contains(call) && completes(call, partners(call, entered), completed)) {
          completed.add(call);
        }
      }
    }
    return completed;
  }

  private boolean completes(RankCall call, List<RankCall> partners, Set<RankCall> completed) {
    Operation own = call.operation;
    int wanted = own.kind().isPointToPoint() ? 2 : job.groups().get(own.group()).size();
    return partners.size() == wanted
        && partners.stream()
            .allMatch(each -> fits(own, each.operation) || hasRoom(own, each.operation))
        && partners.stream().allMatch(each -> each.after == null || completed.contains(each.after));
  }

  /** The call, and those of other ranks that the backend pairs with it. */
  private static List<RankCall> partners(RankCall call, List<RankCall> entered) {
    Operation own = call.operation;
    var partners = new ArrayList<RankCall>();
    for (RankCall other : entered) {
      Operation theirs = other.operation;
      boolean paired =
          own.kind().isPointToPoint()
              ? theirs.kind() == (own.kind() == Kind.SEND ? Kind.RECEIVE : Kind.SEND)
                  && own.peer() == other.rank
                  && theirs.peer() == call.rank
              : !theirs.kind().isPointToPoint();
      if ((other.rank == call.rank && other.index == call.index)
          || (paired && own.group() == theirs.group() && call.turn == other.turn)) {
        partners.add(other);
      }
    }
    return partners;
  }

  /** On gloo, a receive that is larger than its send still completes. */
  private boolean hasRoom(Operation one, Operation other) {
    Operation send = one.kind() == Kind.SEND ? one : other;
    Operation receive = one.kind() == Kind.SEND ? other : one;
    return !job.onDevice()
        && one.kind().isPointToPoint()
        && send.type().equals(receive.type())
        && send.elements() < receive.elements();
  }

  /** Calls that differ only in their reduction still complete, with wrong numbers. */
  private static boolean fits(Operation one, Operation other) {
    boolean sameOperation =
        one.kind().isPointToPoint()
            || (one.kind() == other.kind() && Objects.equals(one.peer(), other.peer()));
    return sameOperation && one.type().equals(other.type()) && one.elements() == other.elements();
  }

  private static boolean sameQueue(Operation one, Operation other) {
    return one.group() == other.group()
        && (one.kind().isPointToPoint()
            ? one.kind() == other.kind() && one.peer().equals(other.peer())
            : !other.kind().isPointToPoint());
  }
}
