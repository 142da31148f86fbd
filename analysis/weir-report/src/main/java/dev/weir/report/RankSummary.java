package dev.weir.report;

import dev.weir.base.rank.RankFormat;
import dev.weir.base.text.Units;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.RankStack;
import dev.weir.results.check.RankStack.Frame;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Says where the ranks were when their job failed or was stopped. Like ranks share their lines. */
final class RankSummary {
  private static final int MAX_GROUPS = 16;
  private static final int MAX_THREADS = 4;

  /** How many frames are shown at each end of a deep stack. */
  private static final int END_FRAMES = 6;

  private RankSummary() {}

  /** The summary, a line at a time. */
  static List<String> of(CheckResults results) {
    var groups = new LinkedHashMap<List<String>, List<Integer>>();
    for (RankStack stack : results.stacks()) {
      groups.computeIfAbsent(describe(stack), _ -> new ArrayList<>()).add(stack.rank());
    }
    var lines = new ArrayList<String>();
    for (Map.Entry<List<String>, List<Integer>> group :
        groups.entrySet().stream().limit(MAX_GROUPS).toList()) {
      List<Integer> ranks = group.getValue();
      List<String> state = group.getKey();
      lines.add(
          RankFormat.format(ranks) + (ranks.size() == 1 ? " was " : " were ") + state.getFirst());
      state.stream().skip(1).forEach(line -> lines.add("  " + line));
    }
    if (groups.size() > MAX_GROUPS) {
      lines.add(
          "... and %s of ranks, which the JSON report lists"
              .formatted(Units.count(groups.size() - MAX_GROUPS, "more group")));
    }
    return lines;
  }

  private static List<String> describe(RankStack stack) {
    var lines = new ArrayList<String>();
    for (List<Frame> frames : stack.threads().stream().distinct().limit(MAX_THREADS).toList()) {
      lines.add((lines.isEmpty() ? "" : "another thread was ") + location(frames));
      lines.addAll(listing(frames));
    }
    return lines;
  }

  /** Such as {@code in all_reduce at train.py:12}. */
  private static String location(List<Frame> frames) {
    int own = (int) frames.stream().takeWhile(Frame::framework).count();
    if (own == frames.size()) {
      return "in no code of the program's";
    }
    return (own == 0 ? "running " : "in ")
        + frames.get(Math.max(own - 1, 0)).function()
        + " at "
        + frames.get(own).site();
  }

  private static List<String> listing(List<Frame> frames) {
    var lines = new ArrayList<String>();
    frames.forEach(frame -> lines.add("  at %s (%s)".formatted(frame.function(), frame.site())));
    int omitted = lines.size() - 2 * END_FRAMES;
    if (omitted > 1) {
      lines.subList(END_FRAMES, END_FRAMES + omitted).clear();
      lines.add(END_FRAMES, "  ... " + omitted + " more frames");
    }
    return lines;
  }
}
