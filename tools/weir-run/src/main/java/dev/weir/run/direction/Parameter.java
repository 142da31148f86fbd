package dev.weir.run.direction;

import java.util.EnumSet;

/**
 * A kernel's parameter.
 *
 * @param name empty if it is not known
 * @param memory it is known to be a pointer or an image, and not a number or a sampler
 */
public record Parameter(String name, Direction direction, boolean memory) {
  /** One whose direction shows whether it is memory. */
  public Parameter(String name, Direction direction) {
    this(name, direction, direction != Direction.NONE && direction != Direction.UNTYPED);
  }

  /** What this does not know is taken from the other. */
  Parameter or(Parameter other) {
    boolean better =
        direction == Direction.UNTYPED
            || (direction == Direction.UNKNOWN && other.direction == Direction.READ);
    return new Parameter(name.isEmpty() ? other.name : name, better ? other.direction : direction);
  }

  /** What two compilations of one kernel have in common. */
  Parameter agreedWith(Parameter other) {
    if (direction == other.direction) {
      return this;
    }
    var reading = EnumSet.of(Direction.NONE, Direction.READ);
    boolean read = reading.contains(direction) && reading.contains(other.direction);
    return new Parameter(name, read ? Direction.READ : Direction.UNKNOWN);
  }

  /** Code that was not seen may write it. */
  Parameter doubted() {
    return direction == Direction.WRITE || direction == Direction.UNKNOWN
        ? this
        : new Parameter(name, direction == Direction.NONE ? Direction.UNTYPED : Direction.UNKNOWN);
  }

  Parameter stated(Direction truth) {
    return new Parameter(name, truth, memory);
  }
}
