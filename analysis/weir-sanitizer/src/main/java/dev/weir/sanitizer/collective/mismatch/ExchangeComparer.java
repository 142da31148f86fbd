package dev.weir.sanitizer.collective.mismatch;

import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.collective.rank.ElementCounts;
import dev.weir.sanitizer.collective.rank.GroupInfo;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.collective.result.RankSide.Role;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Compares the splits of an all-to-all whose calls agree otherwise. */
final class ExchangeComparer {
  private ExchangeComparer() {}

  /**
   * Compares them.
   *
   * @param uneven the splits of the members that split unevenly, if any does
   */
  static @Nullable Mismatch compare(
      GroupInfo group, List<Participant> calls, @Nullable ExchangeBalance uneven) {
    if (uneven == null) {
      return compareTotals(group, calls);
    }
    ExchangeBalance balance = uneven.copy();
    for (Participant each : calls) {
      List<Long> total = each.call().signature().sizes();
      int member = group.indexOf(each.rank());
      if (total != null && !balance.has(member)) {
        balance.add(member, ExchangeSplits.even(total.getFirst(), group.size()));
      }
    }
    ExchangeBalance.Imbalance imbalance = balance.imbalance(group.ranks());
    if (imbalance == null) {
      return null;
    }
    List<Integer> senders = imbalance.senders();
    List<Integer> receivers = imbalance.receivers();
    var involved = new HashSet<>(senders);
    involved.addAll(receivers);
    // One member that disagrees with several others is the odd one.
    List<Integer> few = senders.size() < receivers.size() ? senders : receivers;
    boolean hasOdd = few.size() == 1 && (involved.size() > 2 || senders.size() != receivers.size());
    Set<Integer> odd = hasOdd || involved.size() == 1 ? Set.copyOf(few) : Set.of();
    Map<Boolean, List<Participant>> isOdd =
        calls.stream()
            .filter(each -> !odd.isEmpty() || involved.contains(group.indexOf(each.rank())))
            .collect(Collectors.partitioningBy(each -> odd.contains(group.indexOf(each.rank()))));
    return describe(
        imbalance.example(),
        isOdd.getOrDefault(true, List.of()),
        isOdd.getOrDefault(false, List.of()),
        calls);
  }

  /** Where the splits are unknown, all that is sent must still be received. */
  private static @Nullable Mismatch compareTotals(GroupInfo group, List<Participant> calls) {
    if (calls.size() < group.size()) {
      return null;
    }
    long sent = 0;
    long expected = 0;
    for (Participant each : calls) {
      List<Long> inputs = ElementCounts.total(each.call().signature().inputs());
      List<Long> outputs = ElementCounts.total(each.call().signature().outputs());
      if (inputs == null || outputs == null) {
        return null;
      }
      sent += inputs.getFirst();
      expected += outputs.getFirst();
    }
    if (sent == expected) {
      return null;
    }
    String totals =
        String.format(
            Locale.ROOT, "together they send %,d elements and expect %,d", sent, expected);
    return describe(totals, List.of(), calls, calls);
  }

  private static Mismatch describe(
      String example, List<Participant> odd, List<Participant> others, List<Participant> calls) {
    var sides = new ArrayList<>(Participant.sides(Role.ODD, odd, List.of()));
    if (odd.isEmpty()) {
      others.forEach(each -> sides.addAll(Participant.sides(Role.TIED, List.of(each), List.of())));
    } else {
      sides.addAll(Participant.sides(Role.MAJORITY, others, List.of()));
    }
    CollectiveCall call = sides.getFirst().call();
    return Mismatch.of(
        RankFindings.error(
            FindingKind.COLLECTIVE_MISMATCH,
            "the ranks' splits in %s do not fit: %s (%s)"
                .formatted(RankPhrases.quote(call), example, RankPhrases.place(call)),
            sides.getFirst(),
            sides.get(1),
            "before %s, exchange the input splits, and use what arrives as the output splits"
                .formatted(RankPhrases.where(call)),
            new CollectiveEvidence(sides, List.of())),
        Mismatch.Effect.MAY_HANG,
        calls);
  }
}
