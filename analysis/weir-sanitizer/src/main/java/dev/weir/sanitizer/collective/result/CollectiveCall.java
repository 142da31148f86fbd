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
 * @param values the same arguments, each by itself
 * @param site its call stack, innermost frame first
 */
public record CollectiveCall(
    long line,
    String group,
    long seq,
    String name,
    String arguments,
    CallArguments values,
    List<String> site) {
  /** The name of a departure that ends the process. */
  public static final String EXIT = "exit";

  /** The name of a departure from one group. */
  public static final String DESTROY_GROUP = "destroy_group";

  /** Copies the call stack. */
  public CollectiveCall {
    site = List.copyOf(site);
  }

  /** A call that moves no data. */
  public CollectiveCall(
      long line, String group, long seq, String name, String arguments, List<String> site) {
    this(line, group, seq, name, arguments, CallArguments.NONE, site);
  }

  /** Such as {@code all_reduce(sum, float32[1000])}, or {@code barrier}. */
  public String text() {
    return arguments.isEmpty() ? name : name + "(" + arguments + ")";
  }
}
