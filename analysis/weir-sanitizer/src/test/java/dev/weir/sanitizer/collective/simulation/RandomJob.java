package dev.weir.sanitizer.collective.simulation;

import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * A small program for each rank, of collectives on overlapping groups and of sends and receives.
 * Every rank makes its calls in one global order, which cannot hang, until a fault is planted.
 *
 * @param onDevice whether a synchronous call blocks its stream, as in NCCL, and not the host
 * @param culprit the rank whose program has the fault
 */
record RandomJob(
    List<List<Integer>> groups,
    List<List<Statement>> programs,
    boolean onDevice,
    Fault fault,
    int culprit) {

  /** What is changed in one rank's program. */
  enum Fault {
    NONE,
    REDUCTION,
    TYPE,
    SIZE,
    ROOT,
    OPERATION,
    SKIP,
    REPEAT,
    SWAP,
    EXIT
  }

  /** One line of a program. */
  sealed interface Statement {}

  /** Blocks the host until all of its earlier calls are complete. Every program ends with one. */
  record WaitForAll() implements Statement {}

  /**
   * A collective, a send or a receive.
   *
   * @param peer the root or the other end, if it has one
   * @param elements the size of one rank's share
   */
  record Operation(
      int line,
      int group,
      Kind kind,
      String reduction,
      Integer peer,
      String type,
      long elements,
      boolean async)
      implements Statement {}

  private static final List<Kind> COLLECTIVES =
      List.of(
          Kind.ALL_REDUCE,
          Kind.ALL_GATHER,
          Kind.REDUCE_SCATTER,
          Kind.ALL_TO_ALL,
          Kind.BROADCAST,
          Kind.REDUCE,
          Kind.GATHER,
          Kind.SCATTER,
          Kind.BARRIER);

  int ranks() {
    return programs.size();
  }

  static RandomJob of(Random random, Fault fault) {
    while (true) {
      RandomJob job = correct(random, fault);
      if (job.plant(random)) {
        job.programs.forEach(program -> program.add(new WaitForAll()));
        return job;
      }
    }
  }

  private static RandomJob correct(Random random, Fault fault) {
    int ranks = random.nextInt(2, 6);
    var groups = new ArrayList<List<Integer>>();
    groups.add(IntStream.range(0, ranks).boxed().toList());
    for (int more = random.nextInt(4); more > 0; more--) {
      var members = new ArrayList<>(groups.getFirst());
      Collections.shuffle(members, random);
      groups.add(List.copyOf(members.subList(0, random.nextInt(2, ranks + 1))));
    }
    var programs = new ArrayList<List<Statement>>();
    for (int rank = 0; rank < ranks; rank++) {
      programs.add(new ArrayList<>());
    }
    var job = new RandomJob(groups, programs, random.nextBoolean(), fault, random.nextInt(ranks));
    int lines = random.nextInt(2, 9);
    for (int line = 1; line <= lines; line++) {
      job.append(line, random);
    }
    return job;
  }

  /** There are few sizes and types, so that a skipped call is often paired with a like one. */
  private void append(int line, Random random) {
    int group = random.nextInt(groups.size());
    var members = new ArrayList<>(groups.get(group));
    Collections.shuffle(members, random);
    long elements = 4L << random.nextInt(2);
    boolean async = random.nextInt(4) == 0;
    if (random.nextInt(4) == 0) {
      int from = members.get(0);
      int to = members.get(1);
      programs.get(from).add(operation(line, group, Kind.SEND, to, elements, async));
      programs.get(to).add(operation(line, group, Kind.RECEIVE, from, elements, async));
    } else {
      Kind kind = random.nextInt(3) == 0 ? Kind.ALL_REDUCE : pick(COLLECTIVES, random);
      Operation call = operation(line, group, kind, members.getFirst(), elements, async);
      members.forEach(member -> programs.get(member).add(call));
    }
    if (random.nextInt(3) == 0) {
      programs.get(members.getLast()).add(new WaitForAll());
    }
  }

  private static Operation operation(
      int line, int group, Kind kind, Integer peer, long elements, boolean async) {
    boolean reduces = kind == Kind.ALL_REDUCE || kind == Kind.REDUCE || kind == Kind.REDUCE_SCATTER;
    boolean hasPeer =
        kind.isPointToPoint()
            || List.of(Kind.BROADCAST, Kind.REDUCE, Kind.GATHER, Kind.SCATTER).contains(kind);
    return new Operation(
        line,
        group,
        kind,
        reduces ? "sum" : null,
        hasPeer ? peer : null,
        "float32",
        kind == Kind.BARRIER ? 0 : elements,
        async);
  }

  /** Returns whether the fault applies to the statement that was drawn. */
  private boolean plant(Random random) {
    List<Statement> program = programs.get(culprit);
    int at = random.nextInt(program.size() + 1);
    if (at == program.size() || !(program.get(at) instanceof Operation call)) {
      return fault == Fault.NONE;
    }
    List<Statement> before = List.copyOf(program);
    switch (fault) {
      case NONE -> {
        return true;
      }
      case SKIP -> program.remove(at);
      case REPEAT -> program.add(at, call);
      case SWAP -> Collections.swap(program, at, random.nextInt(program.size()));
      case EXIT -> program.subList(at, program.size()).clear();
      default -> program.set(at, altered(call, random));
    }
    return !program.equals(before);
  }

  private Operation altered(Operation call, Random random) {
    List<Integer> members = groups.get(call.group);
    boolean collective = !call.kind.isPointToPoint();
    if (fault == Fault.OPERATION && collective) {
      Kind kind = pick(COLLECTIVES, random);
      return kind == call.kind
          ? call
          : operation(call.line, call.group, kind, pick(members, random), 4, call.async);
    }
    // On gloo a receive may be larger than its send, so a fault makes the send the larger.
    long otherSize = call.kind == Kind.RECEIVE ? call.elements / 2 : call.elements * 2;
    return new Operation(
        call.line,
        call.group,
        call.kind,
        fault == Fault.REDUCTION && call.reduction != null ? "max" : call.reduction,
        fault == Fault.ROOT && collective && call.peer != null ? pick(members, random) : call.peer,
        fault == Fault.TYPE && call.elements > 0 ? "int32" : call.type,
        fault == Fault.SIZE ? otherSize : call.elements,
        call.async);
  }

  private static <T> T pick(List<T> choices, Random random) {
    return choices.get(random.nextInt(choices.size()));
  }

  @Override
  public String toString() {
    var text = new StringBuilder();
    text.append("%s on rank %d, device: %s, groups %s".formatted(fault, culprit, onDevice, groups));
    for (int rank = 0; rank < ranks(); rank++) {
      text.append("\nrank ").append(rank);
      programs.get(rank).forEach(statement -> text.append("\n  ").append(statement));
    }
    return text.toString();
  }
}
