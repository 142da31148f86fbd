package dev.weir.runtime.shake;

import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;

/** A plan's choices. A draw depends only on the seed and a command's place in its own stream. */
final class Policy {
  /** No command is held back for more than so many later ones, since each costs memory. */
  static final int LONGEST_HOLD = 10_000;

  private static final int MOST_REFUSALS = 3;

  final Plan.Kind kind;

  /** Whether a wait of the host's also lets commands go that it does not wait for. */
  final boolean generous;

  private final Plan plan;
  private final int refusals;
  private final Map<Integer, SplittableRandom> draws = new HashMap<>();
  private int refused;

  Policy(Plan plan) {
    this.plan = plan;
    kind = plan.kind();
    boolean random = kind == Plan.Kind.RANDOM;
    var whole = new SplittableRandom(plan.seed());
    generous = kind == Plan.Kind.BACKWARD || (random && whole.nextBoolean());
    refusals =
        random && (plan.seed() - plan.races().size()) % 2 == 1
            ? whole.nextInt(1, MOST_REFUSALS + 1)
            : 0;
  }

  /** Decides how long a command is held, and its rank. */
  void place(Task task) {
    int hold =
        switch (kind) {
          case ORDER -> 0;
          case REVERSE ->
              plan.races().get((int) plan.seed() - 1).startsWith(task.tag) ? LONGEST_HOLD : 0;
          case LAZY, BACKWARD -> LONGEST_HOLD;
          case RANDOM -> drawHold(task.tag.stream());
        };
    task.late = hold > 0;
    task.heldUntil = task.number + hold;
    task.rank = kind == Plan.Kind.RANDOM ? drawsOf(task.tag.stream()).nextLong() : -task.number;
  }

  /** Only a few polls in a row fail, so a loop that polls always ends. */
  boolean refusesPoll() {
    refused = refused < refusals ? refused + 1 : 0;
    return refused > 0;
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
