package dev.weir.sanitizer.collective.deadlock;

import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Queue;
import java.util.function.Consumer;

/** The nodes of a {@link WaitGraph}. They are built from a queue, since a chain may be long. */
final class WaitNodes {
  private final Map<WaitNode.Goal, WaitNode> nodes = new LinkedHashMap<>();
  private final Queue<Runnable> unbuilt = new ArrayDeque<>();

  /** The node of a goal. If it is new, {@code addNeeds} is called on it before it is solved. */
  WaitNode get(WaitNode.Goal goal, WaitNode.Rule rule, Consumer<WaitNode> addNeeds) {
    WaitNode node = nodes.get(goal);
    if (node == null) {
      var added = new WaitNode(goal, rule);
      nodes.put(goal, added);
      unbuilt.add(() -> addNeeds.accept(added));
      return added;
    }
    return node;
  }

  /** Builds every node, and finds which are possible. */
  void solve() {
    while (!unbuilt.isEmpty()) {
      unbuilt.remove().run();
    }
    var possible = new ArrayDeque<WaitNode>();
    nodes.values().forEach(node -> markIfSatisfied(node, possible));
    while (!possible.isEmpty()) {
      for (WaitNode dependent : possible.remove().dependents) {
        dependent.satisfyNeed();
        markIfSatisfied(dependent, possible);
      }
    }
  }

  private static void markIfSatisfied(WaitNode node, Queue<WaitNode> possible) {
    if (!node.isPossible && node.isSatisfied()) {
      node.isPossible = true;
      possible.add(node);
    }
  }
}
