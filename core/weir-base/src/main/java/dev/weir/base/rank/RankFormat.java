package dev.weir.base.rank;

import java.util.Collection;
import java.util.List;
import java.util.StringJoiner;

/** Formats a set of ranks for a message. */
public final class RankFormat {
  private static final int MAX_BRIEF_RUNS = 6;

  private RankFormat() {}

  /** As {@link #format}, but a long list is cut, as in {@code ranks 0, 8, 16, 24 and 124 more}. */
  public static String brief(Collection<Integer> ranks) {
    String[] runs = format(ranks).split(", ");
    if (runs.length <= MAX_BRIEF_RUNS) {
      return String.join(", ", runs);
    }
    String start = String.join(", ", List.of(runs).subList(0, MAX_BRIEF_RUNS - 2));
    int last = Integer.parseInt(start.replaceFirst(".*[ -]", ""));
    return start
        + " and "
        + ranks.stream().filter(rank -> rank > last).distinct().count()
        + " more";
  }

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
