package dev.weir.runtime.graph;

import java.util.HashMap;
import java.util.Map;

/**
 * The happens-before order of a capture's commands, as a vector clock for each branch. A clock maps
 * each branch to a count, and stands for that many of the branch's first commands.
 */
final class CaptureClocks {
  private final Map<Integer, Map<Integer, Integer>> clocks = new HashMap<>();

  static void join(Map<Integer, Integer> into, Map<Integer, Integer> other) {
    other.forEach((branch, count) -> into.merge(branch, count, Math::max));
  }

  void addCommand(int branch) {
    clockOf(branch).merge(branch, 1, Integer::sum);
  }

  void addWait(int branch, Map<Integer, Integer> commands) {
    join(clockOf(branch), commands);
  }

  /** The commands that happen before a branch's next command. */
  Map<Integer, Integer> snapshot(int branch) {
    return Map.copyOf(clockOf(branch));
  }

  /** Whether all these commands happen before a branch's next command. */
  boolean happenBefore(Map<Integer, Integer> commands, int branch) {
    Map<Integer, Integer> clock = clockOf(branch);
    return commands.entrySet().stream()
        .allMatch(each -> clock.getOrDefault(each.getKey(), 0) >= each.getValue());
  }

  private Map<Integer, Integer> clockOf(int branch) {
    return clocks.computeIfAbsent(branch, _ -> new HashMap<>());
  }
}
