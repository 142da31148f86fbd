package dev.weir.sanitizer.collective.result;

import java.util.List;

/**
 * One rank's call of a collective, a send or a receive, or its departure from a group.
 *
 * @param line its line in the rank's trace
 * @param group what people call its group
 * @param seq its number among the group's collectives, or 0 if it has none
 * @param name such as {@code all_reduce} or {@code exit}
 * @param arguments such as {@code sum, float32[1000]}; may be empty
 * @param site its call stack, innermost frame first
 */
public record CollectiveCall(
    long line, String group, long seq, String name, String arguments, List<String> site) {
  /** Copies the call stack. */
  public CollectiveCall {
    site = List.copyOf(site);
  }

  /** Such as {@code all_reduce(sum, float32[1000])}, or {@code barrier}. */
  public String text() {
    return arguments.isEmpty() ? name : name + "(" + arguments + ")";
  }
}
