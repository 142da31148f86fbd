package dev.weir.sanitizer.collective.mismatch;

import dev.weir.base.rank.RankFormat;
import dev.weir.base.text.Units;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Checks that in one all-to-all each member sends to each other what that one expects.
 *
 * <p>The table of all pairs would take memory quadratic in the group's size. So each pair has a
 * pseudo-random odd weight, and only the weighted sums of "sent minus expected" are kept, for each
 * sender and for each receiver. A sum is zero if all its pairs agree. If one pair does not, the sum
 * is never zero; if several do not, it is zero only by a chance of about 2^-64. A small group also
 * keeps the table, so that a finding can quote it.
 */
final class ExchangeBalance {
  private static final int MAX_TABULATED_MEMBERS = 4;

  private final long[] bySender;
  private final long[] byReceiver;
  private final BitSet added;
  private final Map<Integer, ExchangeSplits> table;

  ExchangeBalance(int members) {
    this(new long[members], new long[members], new BitSet(), new HashMap<>());
  }

  private ExchangeBalance(
      long[] bySender, long[] byReceiver, BitSet added, Map<Integer, ExchangeSplits> table) {
    this.bySender = bySender;
    this.byReceiver = byReceiver;
    this.added = added;
    this.table = table;
  }

  ExchangeBalance copy() {
    return new ExchangeBalance(
        bySender.clone(), byReceiver.clone(), (BitSet) added.clone(), new HashMap<>(table));
  }

  boolean has(int member) {
    return added.get(member);
  }

  void add(int member, ExchangeSplits splits) {
    added.set(member);
    if (bySender.length <= MAX_TABULATED_MEMBERS) {
      table.put(member, splits);
    }
    accumulate(member, splits, 1);
  }

  void remove(int member, ExchangeSplits splits) {
    added.clear(member);
    table.remove(member);
    accumulate(member, splits, -1);
  }

  private void accumulate(int member, ExchangeSplits splits, int sign) {
    for (int peer = 0; peer < bySender.length; peer++) {
      accumulate(member, peer, sign * splits.sends().get(peer));
      accumulate(peer, member, -sign * splits.receives().get(peer));
    }
  }

  private void accumulate(int sender, int receiver, long elements) {
    long weighted = weight(sender, receiver) * elements;
    bySender[sender] += weighted;
    byReceiver[receiver] += weighted;
  }

  private static long weight(int sender, int receiver) {
    long bits = ((long) (sender + 1) << 32 | receiver) * 0x9E3779B97F4A7C15L;
    bits = (bits ^ bits >>> 31) * 0xBF58476D1CE4E5B9L;
    return (bits ^ bits >>> 29) | 1;
  }

  /** The members of the pairs that disagree, by their places in the group. */
  record Imbalance(List<Integer> senders, List<Integer> receivers, String example) {}

  /**
   * The pairs that disagree, or null if none is known to. The sums say nothing until every member
   * has been added.
   */
  @Nullable Imbalance imbalance(List<Integer> ranks) {
    if (!table.isEmpty()) {
      return tabulatedImbalance(ranks);
    }
    List<Integer> senders = nonZero(bySender);
    List<Integer> receivers = nonZero(byReceiver);
    if (added.cardinality() < bySender.length || senders.isEmpty() || receivers.isEmpty()) {
      return null;
    }
    String from = RankFormat.brief(senders.stream().map(ranks::get).toList());
    String to = RankFormat.brief(receivers.stream().map(ranks::get).toList());
    if (senders.size() > 1 || receivers.size() > 1) {
      return new Imbalance(
          senders,
          receivers,
          "what is sent by %s is not what is expected by %s".formatted(from, to));
    }
    long excess =
        bySender[senders.getFirst()] * inverse(weight(senders.getFirst(), receivers.getFirst()));
    return new Imbalance(
        senders,
        receivers,
        "%s sends %s %s than %s expects from it"
            .formatted(
                from,
                Units.groupedCount(Math.abs(excess), "element"),
                excess > 0 ? "more" : "fewer",
                to));
  }

  private @Nullable Imbalance tabulatedImbalance(List<Integer> ranks) {
    var senders = new TreeSet<Integer>();
    var receivers = new TreeSet<Integer>();
    String example = null;
    var sorted = new TreeMap<>(table);
    for (Map.Entry<Integer, ExchangeSplits> sender : sorted.entrySet()) {
      for (Map.Entry<Integer, ExchangeSplits> receiver : sorted.entrySet()) {
        long sent = sender.getValue().sends().get(receiver.getKey());
        long expected = receiver.getValue().receives().get(sender.getKey());
        if (sent != expected) {
          senders.add(sender.getKey());
          receivers.add(receiver.getKey());
          if (example == null) {
            example =
                String.format(
                    Locale.ROOT,
                    "rank %d sends %s to rank %d, which expects %,d",
                    ranks.get(sender.getKey()),
                    Units.groupedCount(sent, "element"),
                    ranks.get(receiver.getKey()),
                    expected);
          }
        }
      }
    }
    return example == null
        ? null
        : new Imbalance(List.copyOf(senders), List.copyOf(receivers), example);
  }

  private static List<Integer> nonZero(long[] sums) {
    return IntStream.range(0, sums.length).filter(member -> sums[member] != 0).boxed().toList();
  }

  /** The inverse of an odd number modulo 2^64. Each step of Newton's method doubles its bits. */
  private static long inverse(long odd) {
    long inverse = odd;
    for (int bits = 3; bits < Long.SIZE; bits *= 2) {
      inverse *= 2 - odd * inverse;
    }
    return inverse;
  }
}
