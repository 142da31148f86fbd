package dev.weir.sanitizer.collective.mismatch;

import dev.weir.sanitizer.collective.rank.LoggedCall;
import dev.weir.sanitizer.collective.rank.Participant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * How the calls of one collective differ, and which of them are wrong.
 *
 * @param clusters the calls that agree with each other, the largest cluster first
 * @param expected the cluster that makes the right call, if anything shows which that is
 * @param ahead the cluster that lacks a call which the other makes, if that is the cause
 */
record Diagnosis(
    List<Aspect> aspects,
    List<List<Participant>> clusters,
    @Nullable List<Participant> expected,
    @Nullable List<Participant> ahead,
    Mismatch.Effect effect) {

  static Diagnosis of(List<Participant> calls, List<Aspect> aspects, CallHistory history) {
    List<List<Participant>> clusters = clusters(calls, aspects);
    List<Participant> first = clusters.get(0);
    List<Participant> second = clusters.get(1);
    Shift shift = Shift.between(first.getFirst(), second.getFirst());
    List<Participant> ahead = clusters.size() == 2 ? ahead(first, second, shift, history) : null;
    List<Participant> expected =
        first.size() > second.size() ? first : usual(clusters, ahead, shift, history);
    boolean isOutOfStep =
        ahead != null
            || shift.laterOperationsDiffer()
            || (aspects.contains(Aspect.OPERATION) && !shift.laterCallsAgree());
    Mismatch.Effect effect =
        isOutOfStep
            ? Mismatch.Effect.OUT_OF_STEP
            : aspects.equals(List.of(Aspect.REDUCTION))
                ? Mismatch.Effect.COMPLETES
                : Mismatch.Effect.MAY_HANG;
    return new Diagnosis(aspects, clusters, expected, ahead, effect);
  }

  /** The diagnosis of calls that pair up, and differ only in an aspect that backends ignore. */
  static Diagnosis ofPaired(List<Participant> calls, Aspect aspect) {
    List<Aspect> aspects = List.of(aspect);
    List<List<Participant>> clusters = clusters(calls, aspects);
    boolean hasMajority = clusters.get(0).size() > clusters.get(1).size();
    return new Diagnosis(
        aspects,
        clusters,
        hasMajority ? clusters.getFirst() : null,
        null,
        Mismatch.Effect.COMPLETES);
  }

  /** A call whose value is unknown is counted with the most common value, so it is never odd. */
  private static List<List<Participant>> clusters(List<Participant> calls, List<Aspect> aspects) {
    List<Object> commonest = aspects.stream().map(aspect -> commonest(calls, aspect)).toList();
    var clusters = new LinkedHashMap<List<Object>, List<Participant>>();
    for (Participant each : calls) {
      var values = new ArrayList<>();
      for (int at = 0; at < aspects.size(); at++) {
        values.add(Objects.requireNonNullElse(aspects.get(at).of(each.call()), commonest.get(at)));
      }
      clusters.computeIfAbsent(values, _ -> new ArrayList<>()).add(each);
    }
    return clusters.values().stream()
        .sorted(Comparator.comparingInt(cluster -> -cluster.size()))
        .toList();
  }

  private static Object commonest(List<Participant> calls, Aspect aspect) {
    var counts = new LinkedHashMap<Object, Integer>();
    for (Participant each : calls) {
      Object value = aspect.of(each.call());
      if (value != null) {
        counts.merge(value, 1, Integer::sum);
      }
    }
    return Collections.max(counts.entrySet(), Map.Entry.comparingByValue()).getKey();
  }

  /**
   * In a loop, skipping one call looks the same as adding all the others. The history decides where
   * it can, and otherwise the shorter explanation does.
   */
  private static @Nullable List<Participant> ahead(
      List<Participant> first, List<Participant> second, Shift shift, CallHistory history) {
    int bySecond = shift.skippedByOther();
    int byFirst = shift.reversed().skippedByOther();
    if ((bySecond == 0) != (byFirst == 0)) {
      return bySecond > 0 ? second : first;
    }
    if (bySecond == 0 && shift.laterCallsAgree()) {
      return null;
    }
    List<LoggedCall> usual = history.expectedCalls();
    if (comesLater(second, first, usual)) {
      return second;
    }
    if (comesLater(first, second, usual)) {
      return first;
    }
    if (bySecond == 0) {
      return null;
    }
    return byFirst < bySecond ? first : second;
  }

  /** Whether one cluster makes the usual call, and the other makes one that usually follows it. */
  private static boolean comesLater(
      List<Participant> later, List<Participant> onTime, List<LoggedCall> usual) {
    return !usual.isEmpty()
        && Aspect.isSameCall(usual.getFirst(), onTime.getFirst().call())
        && usual.stream()
            .limit(1 + Shift.LOOKAHEAD)
            .anyMatch(call -> Aspect.isSameCall(call, later.getFirst().call()));
  }

  /** Breaks a tie, if one cluster does what all ranks did before and the others do not. */
  private static @Nullable List<Participant> usual(
      List<List<Participant>> clusters,
      @Nullable List<Participant> ahead,
      Shift shift,
      CallHistory history) {
    if (ahead != null) {
      List<Participant> behind = clusters.get(clusters.getFirst().equals(ahead) ? 1 : 0);
      return history.expects(behind.getFirst().call()) ? behind : null;
    }
    List<String> site = clusters.getFirst().getFirst().call().site();
    boolean isOneLine =
        clusters.stream().allMatch(cluster -> cluster.getFirst().call().site().equals(site));
    // With no later calls, the rank at its usual line may be the one that skipped a rare call.
    Predicate<LoggedCall> isUsual =
        isOneLine
            ? history::isUsualAtItsLine
            : call -> shift.laterCallsAgree() && history.expects(call);
    return clusters.stream()
        .filter(cluster -> isUsual.test(cluster.getFirst().call()))
        .findFirst()
        .orElse(null);
  }
}
