package dev.weir.report;

import dev.weir.results.check.RankStack;
import dev.weir.results.check.RankStack.Frame;
import dev.weir.trace.RankEvent.ThreadState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Words the stacks of one process. The first line says where its main thread was, in words that
 * follow "rank 2 was". The rest list frames and other threads.
 */
final class StackText {
  private static final int MAX_THREADS = 4;

  /** How many frames are shown at each end of a deep stack. */
  private static final int END_FRAMES = 6;

  private StackText() {}

  /** For the stacks that were taken when the job ended. */
  static List<String> of(RankStack stack) {
    var lines = new ArrayList<String>();
    for (List<Frame> frames : stack.threads().stream().distinct().limit(MAX_THREADS).toList()) {
      addThread(
          location(frames),
          frames.stream().map(frame -> frame.function() + " (" + frame.site() + ")").toList(),
          lines);
    }
    return lines;
  }

  /** For those that a trace has of a long wait, which name no functions. It may be empty. */
  static List<String> ofStall(List<ThreadState> threads) {
    var lines = new ArrayList<String>();
    threads.stream()
        .filter(thread -> !thread.idle() && !thread.site().isEmpty())
        .sorted(Comparator.comparing(thread -> thread.waits().isEmpty()))
        .limit(MAX_THREADS)
        .forEach(
            thread ->
                addThread(
                    (thread.waits().isEmpty() ? "last seen running at " : "last seen waiting at ")
                        + thread.site().getFirst(),
                    thread.site(),
                    lines));
    return lines;
  }

  private static void addThread(String location, List<String> frames, List<String> lines) {
    lines.add((lines.isEmpty() ? "" : "another thread was ") + location);
    var listing = new ArrayList<>(frames.stream().map(frame -> "  at " + frame).toList());
    int omitted = listing.size() - 2 * END_FRAMES;
    if (omitted > 1) {
      listing.subList(END_FRAMES, END_FRAMES + omitted).clear();
      listing.add(END_FRAMES, "  ... " + omitted + " more frames");
    }
    lines.addAll(listing);
  }

  /**
   * Such as {@code in all_reduce at train.py:12}. The line is the program's own, or that of an
   * installed package if the whole program is one.
   */
  private static String location(List<Frame> frames) {
    int own = (int) frames.stream().takeWhile(frame -> !frame.isProgramsOwn()).count();
    if (own == frames.size()) {
      own = (int) frames.stream().takeWhile(Frame::framework).count();
    }
    if (own == frames.size()) {
      return "in no code of the program's";
    }
    return (own == 0 ? "running " : "in ")
        + frames.get(Math.max(own - 1, 0)).function()
        + " at "
        + frames.get(own).site();
  }
}
