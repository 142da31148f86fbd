package dev.weir.schedule;

import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;

/** A plan's choices. A draw depends only on the seed and a command's place in its own stream. */
final class SchedulePolicy {
  /** No command is held back for more than so many later ones, since each costs memory. */
  static final int LONGEST_HOLD = 10_000;

  final SchedulePlan.Kind kind;

  /** Whether a wait of the host's also lets commands go that it does not wait for. */
  final boolean generous;

  private final SchedulePlan plan;
  private final boolean refuses;
  private final Map<Integer, SplittableRandom> draws = new HashMap<>();
  private boolean refused;

  SchedulePolicy(SchedulePlan plan) {
    this.plan = plan;
    kind = plan.kind();
    boolean random = kind == SchedulePlan.Kind.RANDOM;
    var whole = new SplittableRandom(plan.seed());
    generous = kind == SchedulePlan.Kind.BACKWARD || (random && whole.nextBoolean());
    refuses = random && (plan.seed() - plan.races().size()) % 2 == 1;
  }

  /** Decides how long a command is held, and its rank. */
  void place(ScheduledCommand task) {
    int hold =
        switch (kind) {
          case ORDER -> 0;
          case REVERSE -> plan.races().get(reversing()).startsWith(task.tag) ? LONGEST_HOLD : 0;
          case LAZY, BACKWARD -> LONGEST_HOLD;
          case RANDOM -> drawHold(task.tag.stream());
        };
    task.late = hold > 0;
    task.heldUntil = task.number + hold;
    task.rank =
        kind == SchedulePlan.Kind.RANDOM ? drawsOf(task.tag.stream()).nextLong() : -task.number;
  }

  /** The place in the plan of the race that it is to reverse, or -1. */
  int reversing() {
    return kind == SchedulePlan.Kind.REVERSE ? (int) plan.seed() - 1 : -1;
  }

  /** Two polls in a row never fail, so a loop that polls always ends. */
  boolean refusesPoll() {
    refused = refuses && !refused;
    return refused;
  }

  /** A stream is prompt, slow or erratic for a whole run, so that one can fall far behind. */
  private int drawHold(int stream) {
    SplittableRandom draw = drawsOf(stream);
    return switch (randomOf(~stream).nextInt(3)) {
      case 0 -> 0;
      case 1 -> LONGEST_HOLD;
      default -> draw.nextBoolean() ? 0 : 1 << draw.nextInt(8);
    };
  }

  private SplittableRandom drawsOf(int stream) {
    if (draws.size() > LONGEST_HOLD) {
      draws.clear();
    }
    return draws.computeIfAbsent(stream, this::randomOf);
  }

  private SplittableRandom randomOf(int stream) {
    return new SplittableRandom(new SplittableRandom(plan.seed()).nextLong() + stream);
  }
}
