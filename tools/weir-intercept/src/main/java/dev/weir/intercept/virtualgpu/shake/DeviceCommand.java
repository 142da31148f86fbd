package dev.weir.intercept.virtualgpu.shake;

import dev.weir.schedule.CommandKey;
import java.util.List;

/**
 * A command as the virtual device reports it.
 *
 * @param serial numbers the process's commands from 1; it is also the command's gate
 * @param after the serial numbers of the commands that it must follow
 * @param scope the operator, kernel launch or graph replay that enqueued it, or {@link #NO_SCOPE}
 * @param label the scope that created it. For a graph's node, that is the one which captured it
 * @param spans the memory of a copy or a fill. The device does not know that of any other command
 */
record DeviceCommand(
    long serial,
    List<Long> after,
    Queue queue,
    Role role,
    long scope,
    long label,
    List<CommandKey.Span> spans) {
  static final long NO_SCOPE = 0;

  /** One of the device's streams, which the trace may know by any name. */
  record Queue(int id, boolean isDefault) {}

  /** {@code shake.c} has the same list. */
  enum Role {
    /** An event's record or a wait for one. It does no work, and is never held. */
    MARKER,
    /** A copy, a fill or an operator. */
    WORK,
    /** It runs or waits for the program's own code. */
    HOST_CODE,
    /** It ends only once its counterparts on other devices have started. */
    COLLECTIVE
  }

  /**
   * Whether it is scheduled as one with the command before it. A race is between operators, so all
   * the steps of one go together. So do a group's collectives, which wait for each other.
   */
  boolean continues(DeviceCommand previous) {
    if (role != previous.role || label != previous.label || scope != previous.scope) {
      return false;
    }
    return role == Role.COLLECTIVE
        || (role == Role.WORK && label != NO_SCOPE && after.equals(List.of(previous.serial)));
  }
}
