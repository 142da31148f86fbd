package dev.weir.sanitizer.collective.mismatch;

import dev.weir.sanitizer.collective.rank.ElementCounts;
import dev.weir.trace.RankEvent.CollectiveEnter;
import dev.weir.trace.RankEvent.Operand;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How many elements one member of an all-to-all sends to each member, and expects from each. */
public record ExchangeSplits(List<Long> sends, List<Long> receives) {
  /**
   * The splits of a call, or null if they are not known.
   *
   * @param omitsSplits whether its producer never gives splits, so that none does not mean even
   */
  public static @Nullable ExchangeSplits of(
      CollectiveEnter call, int members, boolean omitsSplits) {
    List<Long> sends = split(call.sends(), call.inputs(), members, omitsSplits);
    List<Long> receives = split(call.receives(), call.outputs(), members, omitsSplits);
    return sends == null || receives == null ? null : new ExchangeSplits(sends, receives);
  }

  /** Whether a call is of single tensors with no splits, which is quicker to tell than to count. */
  public static boolean areAbsent(CollectiveEnter call) {
    return call.sends().isEmpty()
        && call.receives().isEmpty()
        && call.inputs().size() <= 1
        && call.outputs().size() <= 1;
  }

  private static @Nullable List<Long> split(
      List<Long> given, List<Operand> tensors, int members, boolean omitsSplits) {
    if (!given.isEmpty()) {
      return given.size() == members ? given : null;
    }
    List<Long> counts = ElementCounts.each(tensors);
    if (counts == null || counts.size() == members) {
      return counts;
    }
    return omitsSplits ? null : Collections.nCopies(members, ElementCounts.sum(counts) / members);
  }

  /** The splits of a call that sends and receives {@code total} elements evenly. */
  static ExchangeSplits even(long total, int members) {
    List<Long> each = Collections.nCopies(members, total / members);
    return new ExchangeSplits(each, each);
  }

  /** Whether all the counts are equal. */
  public boolean isEven() {
    return ElementCounts.isUniform(sends) && sends.equals(receives);
  }
}
