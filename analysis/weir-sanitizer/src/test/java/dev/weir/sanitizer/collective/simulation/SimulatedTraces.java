package dev.weir.sanitizer.collective.simulation;

import dev.weir.sanitizer.collective.simulation.RandomJob.Operation;
import dev.weir.sanitizer.collective.simulation.Simulator.RankCall;
import dev.weir.trace.Origin;
import dev.weir.trace.RankEvent;
import dev.weir.trace.RankEvent.CollectiveEnter;
import dev.weir.trace.RankEvent.GroupLeave;
import dev.weir.trace.RankEvent.Operand;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;

/**
 * The traces that a hook would write of a job, under one random schedule. Any rank may be slow at
 * any point, so the others stall for it, and they may be slow to say that they have resumed.
 */
final class SimulatedTraces {
  private final RandomJob job;
  private final Simulator simulator;
  private final List<List<TraceEvent>> traces = new ArrayList<>();
  private final Set<Integer> stalled = new HashSet<>();
  private final Set<Integer> exited = new HashSet<>();
  private List<Integer> state;

  /** Runs until no rank can go on, or until the job is killed after that many statements. */
  SimulatedTraces(RandomJob job, Random random, int statements) {
    this.job = job;
    simulator = new Simulator(job);
    state = simulator.start();
    for (int rank = 0; rank < job.ranks(); rank++) {
      start(rank);
    }
    List<Integer> runnable = simulator.runnable(state);
    for (int done = 0; done < statements && !runnable.isEmpty(); done++) {
      advance(runnable.get(random.nextInt(runnable.size())));
      runnable = simulator.runnable(state);
      List<Integer> blocked = simulator.blocked(state);
      for (int rank = 0; rank < job.ranks(); rank++) {
        if (runnable.isEmpty() || random.nextBoolean()) {
          report(rank, blocked.contains(rank));
        }
      }
    }
  }

  List<TraceEvent> of(int rank) {
    return traces.get(rank);
  }

  boolean hasExited(int rank) {
    return exited.contains(rank);
  }

  static String site(Operation operation) {
    return "train.py:" + operation.line();
  }

  private void start(int rank) {
    traces.add(new ArrayList<>());
    of(rank).add(new TraceEvent.Header(TraceEvent.VERSION, "simulator", rank, null, Origin.NONE));
    String backend = job.onDevice() ? "nccl" : "gloo";
    for (int group = 0; group < job.groups().size(); group++) {
      List<Integer> members = job.groups().get(group);
      if (members.contains(rank)) {
        of(rank)
            .add(
                new RankEvent.GroupJoin(
                    "g" + group, "job", rank, members, backend, null, 1, Origin.NONE));
      }
    }
  }

  private void advance(int rank) {
    resume(rank);
    int index = state.get(rank);
    state = Simulator.step(state, rank);
    simulator.entered(state).stream()
        .filter(call -> call.rank() == rank && call.index() == index)
        .forEach(call -> of(rank).add(enter(call)));
  }

  private void report(int rank, boolean blocked) {
    if (blocked && stalled.add(rank)) {
      List<Long> waits = simulator.awaited(state, rank).stream().map(this::number).toList();
      var main =
          new RankEvent.ThreadState("MainThread", List.of("train.py:99"), waits, false, false);
      of(rank).add(new RankEvent.Stall(List.of(main), Origin.NONE));
    } else if (!blocked && state.get(rank) == job.programs().get(rank).size() && exited.add(rank)) {
      resume(rank);
      for (int group = 0; group < job.groups().size(); group++) {
        if (job.groups().get(group).contains(rank)) {
          of(rank).add(new GroupLeave("g" + group, GroupLeave.Kind.EXIT, Origin.NONE));
        }
      }
      of(rank).add(new TraceEvent.Exit(Origin.NONE));
    }
  }

  private void resume(int rank) {
    if (stalled.remove(rank)) {
      of(rank).add(new RankEvent.Resume(Origin.NONE));
    }
  }

  private long number(RankCall call) {
    return job.programs().get(call.rank()).subList(0, call.index() + 1).stream()
        .filter(Operation.class::isInstance)
        .count();
  }

  private CollectiveEnter enter(RankCall call) {
    Operation operation = call.operation();
    int size = job.groups().get(operation.group()).size();
    List<Operand> share = List.of(new Operand(operation.type(), List.of(operation.elements())));
    List<Operand> all = Collections.nCopies(size, share.getFirst());
    List<Operand> none = List.of();
    boolean root = Integer.valueOf(call.rank()).equals(operation.peer());
    List<List<Operand>> operands =
        switch (operation.kind()) {
          case ALL_GATHER -> List.of(share, all);
          case REDUCE_SCATTER -> List.of(all, share);
          case ALL_TO_ALL -> List.of(all, all);
          case GATHER -> List.of(share, root ? all : none);
          case SCATTER -> List.of(root ? all : none, share);
          case SEND -> List.of(share, none);
          case RECEIVE -> List.of(none, share);
          case BARRIER -> List.of(none, none);
          default -> List.of(share, share);
        };
    return new CollectiveEnter(
        number(call),
        "g" + operation.group(),
        operation.kind().isPointToPoint() ? 0 : call.turn(),
        operation.kind(),
        null,
        null,
        operation.reduction(),
        operation.peer(),
        0,
        operands.getFirst(),
        operands.getLast(),
        List.of(),
        List.of(),
        call.after() == null ? List.of() : List.of(number(call.after())),
        Origin.at(site(operation)));
  }
}
