package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.ClockCompactor;
import dev.weir.sanitizer.order.ClockCompactor.Stamp;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The two ways to shrink a history that lose no race. */
final class Compaction {
  private Compaction() {}

  /**
   * Loses no race. Drops what is complete, and each use that lies inside another which no frontier
   * can tell from it. Returns how many uses are left.
   */
  static long restamp(AccessHistory history, ClockCompactor census) {
    long left = 0;
    for (int tree = 0; tree < AccessHistory.TREES; tree++) {
      if (history.trees[tree] == null) {
        continue;
      }
      Map<Stamp, AccessRecord> furthest = new HashMap<>();
      for (AccessRecord use : history.drain(tree)) {
        Stamp stamp = census.standIn(use.slot, use.epoch);
        if (stamp == null) {
          continue;
        }
        AccessRecord kept = furthest.get(stamp);
        if (kept != null && isRedundant(use, kept)) {
          // It now speaks for the other too, and so must be remembered for as long.
          kept.buffer.endOrdinal = Math.max(kept.buffer.endOrdinal, use.buffer.endOrdinal);
        } else {
          history.add(
              tree, use.first, use.last, stamp.slot(), stamp.epoch(), use.command, use.buffer);
          left += kept != null && kept.first == use.first && kept.last == use.last ? 0 : 1;
          if (kept == null || use.last >= kept.last) {
            furthest.put(stamp, use);
          }
        }
      }
    }
    return left;
  }

  /** Of two with one range the later is the better to quote. */
  private static boolean isRedundant(AccessRecord use, AccessRecord kept) {
    if (use.last > kept.last) {
      return false;
    }
    return use.first > kept.first
        || use.last < kept.last
        || use.command.line() <= kept.command.line();
  }

  /**
   * Loses no race and no site, only the exact line of the earlier side. Joins neighbouring ranges
   * that like commands of an in-order stream touched, as a sliding window leaves them.
   */
  static void fold(AccessHistory history) {
    record Likeness(int slot, long epoch, String stream, String name, List<String> site) {}
    for (int tree = 0; tree < AccessHistory.TREES; tree++) {
      Map<Likeness, AccessRecord> runs = new HashMap<>();
      var finished = new ArrayList<AccessRecord>();
      for (AccessRecord use : history.drain(tree)) {
        CommandInfo command = use.command;
        if (!command.inOrder()) {
          finished.add(use);
          continue;
        }
        var likeness =
            new Likeness(
                use.slot,
                use.epoch,
                command.stream(),
                Objects.toString(command.name(), ""),
                command.site());
        AccessRecord run = runs.get(likeness);
        boolean touches = run != null && use.first - 1 <= run.last;
        if (run != null && !touches) {
          finished.add(run);
        }
        runs.put(likeness, run != null && touches ? joined(run, use) : use);
      }
      finished.addAll(runs.values());
      for (AccessRecord use : finished) {
        history.add(tree, use.first, use.last, use);
      }
    }
  }

  private static AccessRecord joined(AccessRecord run, AccessRecord next) {
    CommandInfo a = run.command;
    CommandInfo b = next.command;
    var both =
        new CommandInfo(
            Math.min(a.firstLine(), b.firstLine()),
            Math.max(a.line(), b.line()),
            a.name(),
            a.stream(),
            a.site(),
            true);
    return new AccessRecord(
        run.first, Math.max(run.last, next.last), run.slot, run.epoch, both, run.buffer);
  }
}
