package dev.weir.diff.align;

import static java.util.stream.Collectors.groupingBy;

import dev.weir.diff.align.OperatorGroups.Group;
import dev.weir.diff.align.OperatorSequence.Result;
import dev.weir.diff.align.SequenceAlignment.Match;
import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Provenance.Producer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Aligns the operators of one group. If both runs did the same, they are paired in order. Otherwise
 * those that compute the same thing from paired tensors are paired first, and the rest by a
 * sequence alignment. An instance aligns one group.
 */
final class OperatorAligner {
  /** A result with its keys for the sequence alignment, the strictest first. */
  private record Keyed(Result result, Object onLine, Object withArguments, Object kind) {}

  private final OperatorLinks links;
  private final Group group;

  /** Numbers the values that the runs compute, so that the same computation has the same number. */
  private final Map<Object, Integer> computations = new HashMap<>();

  private final IdentityHashMap<Link, Integer> linkNumbers = new IdentityHashMap<>();
  private int nextNumber;

  OperatorAligner(OperatorLinks links, Group group) {
    this.links = links;
    this.group = group;
  }

  void align() {
    List<Result> expected = describe(group.expected(), true);
    List<Result> actual = describe(group.actual(), true);
    if (linkIfSame(expected, actual)) {
      return;
    }
    boolean withShapes = !links.hasCache();
    if (!withShapes && group.expected().getFirst().provenance().module() == null) {
      return; // Around the model, a loop with a cache does other work than one without.
    }
    expected = describe(withoutCopies(group.expected(), links.expectedFlow), withShapes);
    actual = describe(withoutCopies(group.actual(), links.actualFlow), withShapes);
    linkSameComputations(expected, actual);
    linkInSequence(expected, actual);
  }

  /** Links the results in order if they come from the same operators, lines and inputs. */
  private boolean linkIfSame(List<Result> expected, List<Result> actual) {
    if (expected.size() != actual.size()) {
      return false;
    }
    for (int i = 0; i < expected.size(); i++) {
      Result one = expected.get(i);
      Result other = actual.get(i);
      // Equal arguments make it the same computation wherever its line has moved to.
      boolean same =
          one.invocation().equals(other.invocation())
              || (one.kind().equals(other.kind()) && one.lineNumbers().equals(other.lineNumbers()));
      if (!same || readOtherValues(one.entry(), other.entry())) {
        expected.subList(0, i).forEach(each -> unlink(each.entry()));
        return false;
      }
      links.alignment.add(group.link(one.entry(), other.entry()).with(Inference.SAME_OPERATOR));
    }
    return true;
  }

  private void unlink(TensorEntry expected) {
    links.alignment.remove(links.alignment.ofExpected(expected));
  }

  /**
   * Whether one of two operators read a tensor that is paired with another than its counterpart.
   */
  private boolean readOtherValues(TensorEntry expected, TensorEntry actual) {
    List<TensorEntry> inputs = links.expectedFlow.inputsOf(expected);
    List<TensorEntry> others = links.actualFlow.inputsOf(actual);
    for (int i = 0; i < inputs.size() && inputs.size() == others.size(); i++) {
      if (!links.haveOneValue(inputs.get(i), others.get(i))
          && (links.valueOf(inputs.get(i), false) != null
              || links.valueOf(others.get(i), true) != null)) {
        return true;
      }
    }
    return inputs.size() != others.size();
  }

  private void linkSameComputations(List<Result> expected, List<Result> actual) {
    int[] numbers = number(expected, false);
    int[] otherNumbers = number(actual, true);
    var waiting = new HashMap<Integer, Deque<Result>>();
    for (int i = 0; i < otherNumbers.length; i++) {
      waiting.computeIfAbsent(otherNumbers[i], _ -> new ArrayDeque<>(1)).add(actual.get(i));
    }
    for (int i = 0; i < numbers.length; i++) {
      Deque<Result> same = waiting.get(numbers[i]);
      if (same != null && !same.isEmpty()) {
        links.add(group.link(expected.get(i).entry(), same.remove().entry()));
      }
    }
  }

  private int[] number(List<Result> results, boolean actual) {
    Dataflow flow = actual ? links.actualFlow : links.expectedFlow;
    var own = new IdentityHashMap<TensorEntry, Integer>();
    int[] numbers = new int[results.size()];
    for (int i = 0; i < numbers.length; i++) {
      TensorEntry entry = results.get(i).entry();
      var computation = new ArrayList<Object>(List.of(results.get(i).invocation()));
      for (TensorEntry input : flow.inputsOf(entry)) {
        Integer inGroup = own.get(flow.originOf(input));
        computation.add(inGroup == null ? numberOf(links.valueOf(input, actual)) : inGroup);
      }
      Producer producer = entry.provenance().producer();
      boolean unknown =
          computation.size() == 1
              && (producer == null || producer.otherInputs() + producer.inputs().size() > 0);
      numbers[i] =
          unknown ? nextNumber++ : computations.computeIfAbsent(computation, _ -> nextNumber++);
      own.put(entry, numbers[i]);
    }
    return numbers;
  }

  /** A value that is not paired equals no other. */
  private Integer numberOf(@Nullable Link link) {
    return link == null
        ? Integer.valueOf(nextNumber++)
        : linkNumbers.computeIfAbsent(link, _ -> nextNumber++);
  }

  private void linkInSequence(List<Result> expected, List<Result> actual) {
    Map<List<String>, List<String>> sites = OperatorSequence.alignSites(expected, actual);
    List<Keyed> one =
        expected.stream()
            .map(each -> keyed(each, links.alignment.ofExpected(each.entry()), each.site()))
            .toList();
    List<Keyed> other =
        actual.stream()
            .map(
                each ->
                    keyed(
                        each,
                        links.alignment.ofActual(each.entry()),
                        sites.getOrDefault(each.site(), List.of(""))))
            .toList();
    List<Function<Keyed, Object>> keys =
        List.of(byRound(one, other), Keyed::onLine, Keyed::withArguments, Keyed::kind);
    for (Match match : SequenceAlignment.align(one, other, keys)) {
      Keyed first = one.get(match.one());
      Keyed second = other.get(match.other());
      TensorEntry entry = first.result.entry();
      if (links.alignment.ofExpected(entry) == null
          && (first.onLine.equals(second.onLine) || shareAnInput(entry, second.result.entry()))) {
        links.add(group.link(entry, second.result.entry()));
      }
    }
  }

  /**
   * A key that pairs the repeats of an operator by their numbers, if both runs repeat it equally
   * often. The rounds of a long loop all look alike, so an alignment could otherwise slip by one.
   */
  private static Function<Keyed, Object> byRound(List<Keyed> one, List<Keyed> other) {
    Map<Object, List<Keyed>> repeats = other.stream().collect(groupingBy(Keyed::onLine));
    var rounds = new IdentityHashMap<Keyed, Object>();
    for (List<Keyed> own : one.stream().collect(groupingBy(Keyed::onLine)).values()) {
      List<Keyed> theirs = repeats.getOrDefault(own.getFirst().onLine, List.of());
      for (int i = 0; i < own.size() && own.size() == theirs.size(); i++) {
        var round = new Object();
        rounds.put(own.get(i), round);
        rounds.put(theirs.get(i), round);
      }
    }
    return each -> rounds.computeIfAbsent(each, _ -> new Object());
  }

  /** A result that is linked matches only its counterpart, and so holds the others in place. */
  private Keyed keyed(Result result, @Nullable Link link, List<String> site) {
    if (link != null) {
      Integer number = numberOf(link);
      return new Keyed(result, number, number, number);
    }
    return new Keyed(result, List.of(result.kind(), site), result.invocation(), result.kind());
  }

  private boolean shareAnInput(TensorEntry expected, TensorEntry actual) {
    List<TensorEntry> others = links.actualFlow.inputsOf(actual);
    List<TensorEntry> inputs = links.expectedFlow.inputsOf(expected);
    for (int i = 0; i < Math.min(inputs.size(), others.size()); i++) {
      if (links.haveOneValue(inputs.get(i), others.get(i))
          || links.haveOneValue(inputs.get(i), others.get(others.size() - 1 - i))) {
        return true;
      }
    }
    return false;
  }

  /** Casts and copies come and go with autocast and memory formats, and compute nothing. */
  private static List<TensorEntry> withoutCopies(List<TensorEntry> results, Dataflow flow) {
    return results.stream().filter(each -> flow.copiedFrom(each) == null).toList();
  }

  private static List<Result> describe(List<TensorEntry> results, boolean withShapes) {
    return results.stream().map(each -> OperatorSequence.describe(each, withShapes)).toList();
  }
}
