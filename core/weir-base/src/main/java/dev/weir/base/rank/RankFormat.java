package dev.weir.base.rank;

import java.util.Collection;
import java.util.List;
import java.util.StringJoiner;

/** Formats a set of ranks for a message. */
public final class RankFormat {
  private RankFormat() {}

  /** Such as {@code rank 2}, or {@code ranks 0, 1, 3-7}. */
  public static String format(Collection<Integer> ranks) {
    List<Integer> sorted = ranks.stream().distinct().sorted().toList();
    var text = new StringJoiner(", ", sorted.size() == 1 ? "rank " : "ranks ", "");
    for (int from = 0, to; from < sorted.size(); from = to + 1) {
      to = from;
      while (to + 1 < sorted.size() && sorted.get(to + 1) == sorted.get(to) + 1) {
        to++;
      }
      to = to - from < 2 ? from : to;
      text.add(to == from ? sorted.get(from).toString() : sorted.get(from) + "-" + sorted.get(to));
    }
    return text.toString();
  }
}
