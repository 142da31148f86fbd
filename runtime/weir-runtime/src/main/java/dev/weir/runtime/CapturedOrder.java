package dev.weir.runtime;

import java.util.HashMap;
import java.util.Map;

/**
 * Which of a capture's commands follow which. A set of commands is a vector clock: for each branch,
 * how many of its first commands.
 */
final class CapturedOrder {
  private final Map<Integer, Map<Integer, Integer>> clocks = new HashMap<>();

  static void join(Map<Integer, Integer> clock, Map<Integer, Integer> other) {
    other.forEach((branch, count) -> clock.merge(branch, count, Math::max));
  }

  void give(int branch) {
    clockOf(branch).merge(branch, 1, Integer::sum);
  }

  void await(int branch, Map<Integer, Integer> commands) {
    join(clockOf(branch), commands);
  }

  /** All that a branch's next command would follow. */
  Map<Integer, Integer> position(int branch) {
    return Map.copyOf(clockOf(branch));
  }

  boolean follows(int branch, Map<Integer, Integer> commands) {
    Map<Integer, Integer> clock = clockOf(branch);
    return commands.entrySet().stream()
        .allMatch(each -> clock.getOrDefault(each.getKey(), 0) >= each.getValue());
  }

  private Map<Integer, Integer> clockOf(int branch) {
    return clocks.computeIfAbsent(branch, _ -> new HashMap<>());
  }
}
