package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.ClockCompactor;
import dev.weir.sanitizer.order.ClockCompactor.Timestamp;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The two ways to shrink an {@link AccessHistory} without losing a race. */
final class HistoryCompaction {
  private HistoryCompaction() {}

  /**
   * Gives each record its representative timestamp. Drops the records of completed commands, and
   * each record that lies inside a plain range with the same representative. Returns how many
   * records remain.
   */
  static long retimestamp(AccessHistory history, ClockCompactor compactor) {
    long remaining = 0;
    history.array.trim();
    for (int tree = 0; tree < AccessHistory.TREES; tree++) {
      List<AccessRecord> records = history.drain(tree);
      if (records.isEmpty()) {
        continue;
      }
      Map<Timestamp, AccessRecord> furthest = new HashMap<>();
      for (AccessRecord record : records) {
        Timestamp timestamp = compactor.representative(record.slot, record.epoch);
        if (timestamp == null) {
          continue;
        }
        AccessRecord kept = furthest.get(timestamp);
        if (kept != null && isRedundant(record, kept)) {
          // The kept record represents both, so remember it for as long as either.
          kept.buffer.endOrdinal = Math.max(kept.buffer.endOrdinal, record.buffer.endOrdinal);
        } else {
          history.add(
              tree,
              record.first,
              record.last,
              record.strided,
              timestamp.slot(),
              timestamp.epoch(),
              record.command,
              record.buffer);
          remaining +=
              kept != null && kept.first == record.first && kept.last == record.last ? 0 : 1;
          if (record.strided == null && (kept == null || record.last >= kept.last)) {
            furthest.put(timestamp, record);
          }
        }
      }
    }
    return remaining;
  }

  /** Of two records with the same range, the later is the more useful in a finding. */
  private static boolean isRedundant(AccessRecord record, AccessRecord kept) {
    if (record.last > kept.last) {
      return false;
    }
    return record.first > kept.first
        || record.last < kept.last
        || record.strided != null
        || record.command.line() <= kept.command.line();
  }

  /**
   * Merges adjacent ranges that were accessed by commands with the same timestamp, in-order stream,
   * name and call stack, as a sliding window leaves them. A finding then loses only the exact trace
   * line of its earlier access.
   */
  static void mergeAdjacent(AccessHistory history) {
    record RunKey(int slot, long epoch, String stream, String name, List<String> site) {}
    for (int tree = 0; tree < AccessHistory.TREES; tree++) {
      Map<RunKey, AccessRecord> runs = new HashMap<>();
      var finished = new ArrayList<AccessRecord>();
      for (AccessRecord record : history.drain(tree)) {
        CommandInfo command = record.command;
        if (!command.inOrder() || record.strided != null) {
          finished.add(record);
          continue;
        }
        var key =
            new RunKey(
                record.slot,
                record.epoch,
                command.stream(),
                Objects.toString(command.name(), ""),
                command.site());
        AccessRecord run = runs.get(key);
        boolean adjacent = run != null && record.first - 1 <= run.last;
        if (run != null && !adjacent) {
          finished.add(run);
        }
        runs.put(key, run != null && adjacent ? merged(run, record) : record);
      }
      finished.addAll(runs.values());
      for (AccessRecord record : finished) {
        history.add(tree, record, 0);
      }
    }
  }

  private static AccessRecord merged(AccessRecord run, AccessRecord next) {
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
        run.first, Math.max(run.last, next.last), 0, run.slot, run.epoch, both, run.buffer);
  }
}
