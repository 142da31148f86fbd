package dev.weir.runtime.dump;

import dev.weir.dump.format.Provenance;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.runtime.memory.BufferRange;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Tracks which command last wrote each range of a buffer, and which dumps still hold a range's
 * current contents, across consecutive dumped steps. It goes by the order of the calls, which is
 * the device's order in a program with no race. Guarded by the device's lock.
 */
final class ProvenanceTracker {
  /** Beyond this many separately written or dumped ranges of a buffer, the oldest are forgotten. */
  private static final int MAX_RANGES = 4096;

  private record ByteInterval(long from, long to) {
    static ByteInterval of(BufferRange range) {
      return new ByteInterval(range.byteOffset(), range.byteOffset() + range.bytes());
    }

    boolean overlaps(ByteInterval other) {
      return from < other.to && other.from < to;
    }

    boolean contains(ByteInterval other) {
      return from <= other.from && other.to <= to;
    }
  }

  private record PastCommand(
      String name,
      List<String> callStack,
      long traceLine,
      @Nullable String scalars,
      List<PastRead> reads) {}

  /**
   * One input of a command.
   *
   * @param history a weak reference, or each buffer would keep all that it was ever computed from
   * @param time the tracker's clock when it was read
   * @param dump the dump that held those bytes then
   */
  private record PastRead(
      WeakReference<BufferHistory> history,
      ByteInterval interval,
      long time,
      Provenance.@Nullable Input dump) {}

  private record PastWrite(ByteInterval interval, long time, PastCommand command) {}

  private record PastDump(ByteInterval interval, Provenance.Input dump) {}

  /** A buffer's writes and dumps, newest first. */
  private static final class BufferHistory {
    final Deque<PastWrite> writes = new ArrayDeque<>(2);
    final Deque<PastDump> dumps = new ArrayDeque<>(2);

    /** The time of the latest write that was forgotten, which may have been to any range. */
    long forgottenAt;

    @Nullable PastWrite lastWrite(ByteInterval interval) {
      return writes.stream()
          .filter(write -> write.interval.overlaps(interval))
          .findFirst()
          .orElse(null);
    }

    Provenance.@Nullable Input dumpOf(ByteInterval interval) {
      return dumps.stream()
          .filter(each -> each.interval.contains(interval))
          .map(PastDump::dump)
          .findFirst()
          .orElse(null);
    }
  }

  private final Map<BufferAllocation, BufferHistory> histories = new WeakHashMap<>();
  private long clock;
  private int step;

  /** Writes in a step that is not dumped go unseen, so nothing is known after such a step. */
  void enterStep(int newStep) {
    if (newStep - step > 1) {
      clear();
    }
    step = newStep;
  }

  void clear() {
    histories.clear();
  }

  void forget(BufferAllocation allocation) {
    BufferHistory old = histories.isEmpty() ? null : histories.remove(allocation);
    if (old != null) {
      old.dumps.clear();
    }
  }

  void addCommand(
      String name,
      List<String> callStack,
      long traceLine,
      @Nullable String scalars,
      List<BufferRange> reads,
      List<BufferRange> writes) {
    var command = new PastCommand(name, callStack, traceLine, scalars, new ArrayList<>());
    for (BufferRange range : reads) {
      BufferHistory history = historyOf(range);
      ByteInterval interval = ByteInterval.of(range);
      command.reads.add(
          new PastRead(new WeakReference<>(history), interval, clock, history.dumpOf(interval)));
    }
    clock++;
    for (BufferRange range : writes) {
      BufferHistory history = historyOf(range);
      ByteInterval interval = ByteInterval.of(range);
      history.dumps.removeIf(each -> each.interval.overlaps(interval));
      history.writes.removeIf(each -> interval.contains(each.interval));
      PastWrite evicted = push(history.writes, new PastWrite(interval, clock, command));
      if (evicted != null) {
        history.forgottenAt = evicted.time;
      }
    }
  }

  void addDump(BufferRange range, Provenance.Input dump) {
    Deque<PastDump> dumps = historyOf(range).dumps;
    ByteInterval interval = ByteInterval.of(range);
    dumps.removeIf(each -> interval.equals(each.interval));
    var _ = push(dumps, new PastDump(interval, dump));
  }

  /** Whether a dump of this step holds the range's current contents. */
  boolean isDumpedIn(int wantedStep, BufferRange range) {
    Provenance.Input dump = historyOf(range).dumpOf(ByteInterval.of(range));
    return dump != null && dump.step() == wantedStep;
  }

  /** The single command that last wrote the whole range, if there is one and it was seen. */
  Provenance.@Nullable Producer producerOf(BufferRange range) {
    ByteInterval interval = ByteInterval.of(range);
    PastWrite write = historyOf(range).lastWrite(interval);
    if (write == null || !write.interval.contains(interval)) {
      return null;
    }
    PastCommand command = write.command;
    var inputs = new ArrayList<Provenance.Input>();
    for (PastRead read : command.reads) {
      Provenance.Input dump = read.dump == null ? dumpedSince(read) : read.dump;
      if (dump != null) {
        inputs.add(dump);
      }
    }
    int undumped = command.reads.size() - inputs.size();
    return new Provenance.Producer(
        command.name, command.callStack, command.traceLine, inputs, undumped, command.scalars);
  }

  /** A later dump of what was read, if nothing has written those bytes since. */
  private static Provenance.@Nullable Input dumpedSince(PastRead read) {
    BufferHistory history = read.history.get();
    if (history == null) {
      return null;
    }
    PastWrite last = history.lastWrite(read.interval);
    long writtenAt = last == null ? history.forgottenAt : last.time;
    return writtenAt <= read.time ? history.dumpOf(read.interval) : null;
  }

  private BufferHistory historyOf(BufferRange range) {
    return histories.computeIfAbsent(range.allocation(), _ -> new BufferHistory());
  }

  /** Adds an item, and returns the one that was evicted for it, if any. */
  private static <T> @Nullable T push(Deque<T> newestFirst, T item) {
    newestFirst.addFirst(item);
    return newestFirst.size() > MAX_RANGES ? newestFirst.removeLast() : null;
  }
}
