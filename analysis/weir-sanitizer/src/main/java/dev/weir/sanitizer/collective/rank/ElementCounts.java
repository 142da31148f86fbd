package dev.weir.sanitizer.collective.rank;

import dev.weir.trace.RankEvent.Operand;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Counts the elements of a call's tensors. A count that depends on an unknown shape is null. */
public final class ElementCounts {
  private ElementCounts() {}

  /** The count of each tensor. */
  public static @Nullable List<Long> each(List<Operand> operands) {
    var counts = new ArrayList<Long>(operands.size());
    for (Operand operand : operands) {
      if (operand.shape() == null) {
        return null;
      }
      long count = 1;
      for (long length : operand.shape()) {
        count *= length;
      }
      counts.add(count);
    }
    return counts.isEmpty() ? null : List.copyOf(counts);
  }

  /** The count of all the tensors together, as a list of one. */
  public static @Nullable List<Long> total(List<Operand> operands) {
    List<Long> counts = each(operands);
    return counts == null || counts.size() == 1 ? counts : List.of(sum(counts));
  }

  /** The sum of some counts. */
  public static long sum(List<Long> counts) {
    return counts.stream().mapToLong(Long::longValue).sum();
  }

  /**
   * Each member's share of a gathered or scattered whole, as one member sees it. Equal shares are
   * given once, so that a list of tensors agrees with one flat tensor.
   *
   * @param own the member's share, which is at {@code index}
   * @param whole one tensor for each member, or flat tensors. Without it, shares may be uneven
   */
  static @Nullable List<Long> shares(
      List<Operand> own, List<Operand> whole, int members, int index) {
    List<Long> ownCount = total(own);
    List<Long> counts = each(whole);
    if (counts == null) {
      return null;
    }
    if (counts.size() != members || own.size() > 1) {
      return ownCount != null ? ownCount : List.of(sum(counts) / members);
    }
    var shares = new ArrayList<>(counts);
    if (ownCount != null) {
      shares.set(index, ownCount.getFirst());
    }
    return isUniform(shares) ? List.of(shares.getFirst()) : List.copyOf(shares);
  }

  /** Whether all the counts are equal. */
  public static boolean isUniform(List<Long> counts) {
    return counts.stream().allMatch(count -> count.equals(counts.getFirst()));
  }
}
