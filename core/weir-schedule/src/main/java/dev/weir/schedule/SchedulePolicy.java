package dev.weir.schedule;

import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Makes the choices of a {@link SchedulePlan}. A random choice depends only on the seed and on the
 * command's position in its own stream.
 */
final class SchedulePolicy {
  /** No command is held for more than this many later commands, since each costs memory. */
  static final int LONGEST_HOLD = 10_000;

  final SchedulePlan.Kind kind;

  /** Whether a wait of the host's also releases commands that it does not wait for. */
  final boolean releasesUnneeded;

  private final SchedulePlan plan;
  private final IntPredicate isDefaultStream;
  private final boolean refuses;
  private final Map<Integer, SplittableRandom> draws = new HashMap<>();
  private boolean refused;

  SchedulePolicy(SchedulePlan plan, @Nullable IntPredicate isDefaultStream) {
    this.plan = plan;
    this.isDefaultStream = isDefaultStream == null ? _ -> false : isDefaultStream;
    kind =
        isDefaultStream != null && plan.kind() == SchedulePlan.Kind.BACKWARD
            ? SchedulePlan.Kind.SIDE_STREAMS_FIRST
            : plan.kind();
    boolean random = kind == SchedulePlan.Kind.RANDOM;
    var whole = new SplittableRandom(plan.seed());
    releasesUnneeded = kind == SchedulePlan.Kind.BACKWARD || (random && whole.nextBoolean());
    refuses = random && (plan.seed() - plan.races().size()) % 2 == 1;
  }

  /** Decides how long a command is held, and its rank. */
  void assignHold(ScheduledCommand command) {
    int hold =
        switch (kind) {
          case ORDER -> 0;
          case REVERSE -> plan.races().get(reversing()).startsWith(command.key) ? LONGEST_HOLD : 0;
          case LAZY, BACKWARD -> LONGEST_HOLD;
          case SIDE_STREAMS_FIRST -> isDefaultStream.test(command.key.stream()) ? LONGEST_HOLD : 0;
          case RANDOM -> drawHold(command.key.stream());
        };
    command.held = hold > 0;
    command.heldUntil = command.number + hold;
    command.rank =
        kind == SchedulePlan.Kind.RANDOM
            ? drawsOf(command.key.stream()).nextLong()
            : -command.number;
  }

  /** The index in the plan of the race to reverse, or -1. */
  int reversing() {
    return kind == SchedulePlan.Kind.REVERSE ? (int) plan.seed() - 1 : -1;
  }

  /**
   * Whether to answer false to a query. It never does twice in a row, so a polling loop always
   * ends.
   */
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
