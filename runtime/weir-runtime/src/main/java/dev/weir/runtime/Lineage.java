package dev.weir.runtime;

import dev.weir.dump.format.Provenance.Input;
import dev.weir.dump.format.Provenance.Producer;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Remembers, through a stretch of dumped steps, which command last wrote each part of a buffer and
 * which dumps still hold what is there. It goes by the order of the calls, which in a program with
 * no race is the device's. Guarded by the gate.
 */
final class Lineage {
  /** Past so many separately written or dumped parts of a buffer, the oldest are forgotten. */
  private static final int MOST_PARTS = 4096;

  private record Range(long from, long to) {
    static Range of(Buffer buffer) {
      return new Range(buffer.byteOffset(), buffer.byteOffset() + buffer.bytes());
    }

    boolean overlaps(Range other) {
      return from < other.to && other.from < to;
    }

    boolean contains(Range other) {
      return from <= other.from && other.to <= to;
    }
  }

  private record Command(
      String name, List<String> site, long line, @Nullable String scalars, List<Read> reads) {}

  /**
   * It is weak, or each buffer would keep all that it was ever made from.
   *
   * @param clock that of the lineage when it was read
   * @param dump what held those bytes then
   */
  private record Read(WeakReference<History> of, Range range, long clock, @Nullable Input dump) {}

  private record Write(Range range, long clock, Command command) {}

  private record Dumped(Range range, Input dump) {}

  /** Each has the newest first. */
  private static final class History {
    final Deque<Write> writes = new ArrayDeque<>(2);
    final Deque<Dumped> dumps = new ArrayDeque<>(2);

    /** The clock of the latest write that was forgotten, which may have been to any part. */
    long forgottenAt;

    @Nullable Write lastWrite(Range range) {
      return writes.stream().filter(write -> write.range.overlaps(range)).findFirst().orElse(null);
    }

    @Nullable Input dumpOf(Range range) {
      return dumps.stream()
          .filter(each -> each.range.contains(range))
          .map(Dumped::dump)
          .findFirst()
          .orElse(null);
    }
  }

  private final Map<Allocation, History> histories = new WeakHashMap<>();
  private long clock;
  private int step;

  /** What was written in a step that is not dumped is not seen, so after one nothing is known. */
  void enter(int now) {
    if (now - step > 1) {
      clear();
    }
    step = now;
  }

  void clear() {
    histories.clear();
  }

  /** The host has written it. */
  void forget(Allocation allocation) {
    History old = histories.isEmpty() ? null : histories.remove(allocation);
    if (old != null) {
      old.dumps.clear();
    }
  }

  void note(
      String name,
      List<String> site,
      long line,
      @Nullable String scalars,
      List<Buffer> reads,
      List<Buffer> writes) {
    var command = new Command(name, site, line, scalars, new ArrayList<>());
    for (Buffer buffer : reads) {
      History history = historyOf(buffer);
      Range range = Range.of(buffer);
      command.reads.add(
          new Read(new WeakReference<>(history), range, clock, history.dumpOf(range)));
    }
    clock++;
    for (Buffer buffer : writes) {
      History history = historyOf(buffer);
      Range range = Range.of(buffer);
      history.dumps.removeIf(each -> each.range.overlaps(range));
      history.writes.removeIf(each -> range.contains(each.range));
      Write forgotten = push(history.writes, new Write(range, clock, command));
      if (forgotten != null) {
        history.forgottenAt = forgotten.clock;
      }
    }
  }

  void dumped(Buffer buffer, Input dump) {
    Deque<Dumped> dumps = historyOf(buffer).dumps;
    Range range = Range.of(buffer);
    dumps.removeIf(each -> range.equals(each.range));
    var _ = push(dumps, new Dumped(range, dump));
  }

  boolean isDumpedIn(int inStep, Buffer buffer) {
    Input dump = historyOf(buffer).dumpOf(Range.of(buffer));
    return dump != null && dump.step() == inStep;
  }

  /** The one command that wrote all of a buffer last, if there is one and it was seen. */
  @Nullable Producer producerOf(Buffer buffer) {
    Range range = Range.of(buffer);
    Write write = historyOf(buffer).lastWrite(range);
    if (write == null || !write.range.contains(range)) {
      return null;
    }
    Command command = write.command;
    var inputs = new ArrayList<Input>();
    for (Read read : command.reads) {
      Input dump = read.dump == null ? dumpedSince(read) : read.dump;
      if (dump != null) {
        inputs.add(dump);
      }
    }
    int others = command.reads.size() - inputs.size();
    return new Producer(command.name, command.site, command.line, inputs, others, command.scalars);
  }

  private static @Nullable Input dumpedSince(Read read) {
    History history = read.of.get();
    if (history == null) {
      return null;
    }
    Write last = history.lastWrite(read.range);
    long writtenAt = last == null ? history.forgottenAt : last.clock;
    return writtenAt <= read.clock ? history.dumpOf(read.range) : null;
  }

  private History historyOf(Buffer buffer) {
    return histories.computeIfAbsent(buffer.allocation, _ -> new History());
  }

  /** Returns the item that made room for it, if one had to. */
  private static <T> @Nullable T push(Deque<T> newestFirst, T item) {
    newestFirst.addFirst(item);
    return newestFirst.size() > MOST_PARTS ? newestFirst.removeLast() : null;
  }
}
