package dev.weir.sanitizer.collective.deadlock;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;

/**
 * Finds why nodes are stuck. Every stuck node has a stuck need, unless it is a mismatch or a rank
 * that has left. So each leads to a strongly connected component that leads nowhere else: a cycle,
 * or one of those two. This is Tarjan's algorithm, with a stack of its own, since a cycle may pass
 * through thousands of ranks.
 */
final class RootCauses {
  private static final class Visit {
    final WaitNode node;
    final int index;
    final Iterator<WaitNode> blockers;
    int lowLink;
    boolean isOpen = true;
    boolean leadsElsewhere;

    Visit(WaitNode node, int index) {
      this.node = node;
      this.index = index;
      blockers = node.blockers().iterator();
      lowLink = index;
    }
  }

  private final Map<WaitNode, Visit> visits = new HashMap<>();
  private final Deque<Visit> open = new ArrayDeque<>();
  private final List<List<WaitNode>> causes = new ArrayList<>();

  private RootCauses() {}

  /** The components that some stuck nodes lead to. */
  static List<List<WaitNode>> of(List<WaitNode> stuck) {
    var search = new RootCauses();
    stuck.forEach(search::searchFrom);
    return search.causes;
  }

  private void searchFrom(WaitNode root) {
    if (visits.containsKey(root)) {
      return;
    }
    var path = new ArrayDeque<Visit>();
    path.push(visit(root));
    while (!path.isEmpty()) {
      Visit current = path.element();
      if (current.blockers.hasNext()) {
        WaitNode blocker = current.blockers.next();
        Visit seen = visits.get(blocker);
        if (seen == null) {
          path.push(visit(blocker));
        } else {
          link(current, seen);
        }
        continue;
      }
      path.pop();
      if (current.lowLink == current.index) {
        close(current);
      }
      if (!path.isEmpty()) {
        link(path.element(), current);
      }
    }
  }

  private Visit visit(WaitNode node) {
    var visit = new Visit(node, visits.size());
    visits.put(node, visit);
    open.push(visit);
    return visit;
  }

  private static void link(Visit from, Visit to) {
    if (to.isOpen) {
      from.lowLink = Math.min(from.lowLink, to.lowLink);
    } else {
      from.leadsElsewhere = true;
    }
  }

  private void close(Visit first) {
    var component = new ArrayList<WaitNode>();
    boolean leadsElsewhere = false;
    while (first.isOpen) {
      Visit visit = open.pop();
      visit.isOpen = false;
      leadsElsewhere |= visit.leadsElsewhere;
      component.add(visit.node);
    }
    if (!leadsElsewhere) {
      causes.add(component);
    }
  }
}
