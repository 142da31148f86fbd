package dev.weir.diff.align;

import dev.weir.diff.align.OperatorGroups.Group;
import dev.weir.diff.set.TensorEntry;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;

/**
 * Pairs results that have the same use, working back from each pair to what it was computed from.
 * That pairs a fused operator with the last of those that it replaces.
 */
final class ProducerAligner {
  /** How many operators one run may have added after a result that both have. */
  private static final int MAX_ADDED = 4;

  /** An operator with more inputs, such as a {@code stack}, is matched by position only. */
  private static final int MAX_COMMUTING_INPUTS = 4;

  private final OperatorLinks links;
  private final Alignment alignment;
  private final IdentityHashMap<TensorEntry, Group> groups = new IdentityHashMap<>();

  /**
   * The pairs that gave way to later results, by expected result. Their inputs still correspond.
   */
  private final IdentityHashMap<TensorEntry, Link> moved = new IdentityHashMap<>();

  ProducerAligner(OperatorLinks links, List<Group> allGroups) {
    this.links = links;
    alignment = links.alignment;
    for (Group group : allGroups) {
      group.expected().forEach(result -> groups.put(result, group));
      group.actual().forEach(result -> groups.put(result, group));
    }
  }

  void align(StepPair step) {
    for (TensorEntry entry : step.expected.entries.reversed()) {
      Link consumer = moved.containsKey(entry) ? moved.get(entry) : alignment.ofExpected(entry);
      if (consumer == null) {
        continue;
      }
      if (!entry.provenance().isOperator()) {
        pair(entry, consumer.actual());
      } else if (Dataflow.operatorOf(entry).equals(Dataflow.operatorOf(consumer.actual()))) {
        pairInputs(consumer);
      }
    }
  }

  private void pairInputs(Link consumer) {
    var inputs = new ArrayList<>(links.expectedFlow.inputsOf(consumer.expected()));
    var others = new ArrayList<>(links.actualFlow.inputsOf(consumer.actual()));
    if (inputs.size() != others.size()) {
      return;
    }
    if (inputs.size() <= MAX_COMMUTING_INPUTS) {
      inputs.removeIf(input -> removeSameValue(input, others));
    }
    for (int i = 0; i < inputs.size(); i++) {
      pair(inputs.get(i), others.get(i));
    }
  }

  private boolean removeSameValue(TensorEntry input, List<TensorEntry> others) {
    for (int i = 0; i < others.size(); i++) {
      if (alignment.areLinked(
          links.expectedFlow.originOf(input), links.actualFlow.originOf(others.get(i)))) {
        others.remove(i);
        return true;
      }
    }
    return false;
  }

  /**
   * If one result is paired already, and the other run goes on from its counterpart, the pair moves
   * to the end of that extra work. So a factor that one run adds or lacks shows at its own line,
   * and not at that of the operator which reads it.
   */
  @SuppressWarnings("ReferenceEquality") // Groups are large, and each has one instance.
  private void pair(TensorEntry expectedUse, TensorEntry actualUse) {
    TensorEntry expected = links.expectedFlow.originOf(expectedUse);
    TensorEntry actual = links.actualFlow.originOf(actualUse);
    Group group = groups.get(expected);
    if (group == null || group != groups.get(actual)) {
      return;
    }
    Link ofExpected = alignment.ofExpected(expected);
    Link ofActual = alignment.ofActual(actual);
    boolean free =
        ofExpected == null
            ? ofActual == null
                || (ofActual.tentative()
                    && descends(links.expectedFlow, expected, ofActual.expected(), MAX_ADDED))
            : ofActual == null
                && ofExpected.tentative()
                && descends(links.actualFlow, actual, ofExpected.actual(), MAX_ADDED);
    if (free) {
      Link old = ofExpected == null ? ofActual : ofExpected;
      if (old != null) {
        moved.putIfAbsent(old.expected(), old);
      }
      links.add(group.link(expected, actual));
    }
  }

  @SuppressWarnings("ReferenceEquality") // Equality of entries is slow.
  private static boolean descends(
      Dataflow flow, TensorEntry result, TensorEntry ancestor, int depth) {
    return depth > 0
        && flow.inputsOf(result).stream()
            .limit(MAX_COMMUTING_INPUTS)
            .map(flow::originOf)
            .anyMatch(input -> input == ancestor || descends(flow, input, ancestor, depth - 1));
  }
}
