package dev.weir.sanitizer.collective.rank;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * The calls of one process that are still pending, by number. A call is <em>retired</em> once it
 * has been compared with its peers' and can no longer be part of a deadlock.
 *
 * <p>When stored traces are read one after another, nearly every call of the job is pending at
 * once. So calls are stored in columns, at about 26 bytes each, and in chunks that are freed when
 * all their calls are retired.
 */
public final class CallLog {
  private static final int CHUNK = 128;
  private static final int RECENT = 32;

  /** How many calls a report shows before and after the one that it is about. */
  public static final int CONTEXT = 3;

  /** The most that a call's number may exceed the one before. */
  public static final long MAX_GAP = 1 << 24;

  private final class Chunk {
    final CallDescription[] descriptions = new CallDescription[CHUNK];
    final long[] seqs = new long[CHUNK];
    final int[] lineOffsets = new int[CHUNK];
    final int[] peers = new int[CHUNK];
    final int[] nextOffsets = new int[CHUNK];
    final BitSet pending = new BitSet(CHUNK);
    final long firstLine;

    /** The context of its first calls, whose own chunk may be freed before this one. */
    final List<LoggedCall> preceding;

    Chunk(long firstLine, List<LoggedCall> preceding) {
      this.firstLine = firstLine;
      this.preceding = preceding;
    }

    LoggedCall get(long number) {
      int at = offset(number);
      String group = Objects.requireNonNull(groups.get(descriptions[at].membership()));
      return new LoggedCall(
          number, firstLine + lineOffsets[at], seqs[at], peers[at], group, descriptions[at]);
    }
  }

  private final Map<Long, Chunk> chunks = new HashMap<>();
  private final Map<Long, List<Runnable>> onRetirement = new HashMap<>();
  private final Deque<LoggedCall> recent = new ArrayDeque<>();
  private final Map<Integer, String> groups = new HashMap<>();
  private long lastNumber;

  private static int offset(long number) {
    return Math.floorMod(number, CHUNK);
  }

  private Chunk chunkOf(long number) {
    return Objects.requireNonNull(chunks.get(number / CHUNK));
  }

  /** The number of the last call, or 0. */
  public long lastNumber() {
    return lastNumber;
  }

  /** Adds a pending call, whose number must exceed the last. */
  public void add(LoggedCall call) {
    groups.putIfAbsent(call.description().membership(), call.group());
    long previous = lastNumber;
    lastNumber = call.number();
    Chunk chunk =
        chunks.computeIfAbsent(lastNumber / CHUNK, _ -> new Chunk(call.line(), recent(CONTEXT)));
    int at = offset(lastNumber);
    chunk.descriptions[at] = call.description();
    chunk.lineOffsets[at] = Math.clamp(call.line() - chunk.firstLine, 0, Integer.MAX_VALUE);
    chunk.seqs[at] = call.seq();
    chunk.peers[at] = call.peer();
    chunk.pending.set(at);
    freeIfRetired(previous);
    recent.addLast(call);
    if (recent.size() > RECENT) {
      recent.removeFirst();
    }
  }

  /** Whether a call was made and is not retired. */
  public boolean isPending(long number) {
    Chunk chunk = chunks.get(number / CHUNK);
    return chunk != null && chunk.pending.get(offset(number));
  }

  /** A pending call. */
  public LoggedCall get(long number) {
    return chunkOf(number).get(number);
  }

  /** A call that is pending or recent. */
  public Optional<LoggedCall> find(long number) {
    return isPending(number)
        ? Optional.of(get(number))
        : recent.stream().filter(call -> call.number() == number).findAny();
  }

  /**
   * Follows a call's {@code after} back through pending calls, and returns the last one reached.
   */
  public long oldestBefore(long number) {
    long oldest = number;
    for (long reached = 0; reached != oldest && isPending(oldest); ) {
      reached = oldest;
      for (long distance : get(reached).description().afterDistances()) {
        oldest = isPending(reached - distance) ? Math.min(oldest, reached - distance) : oldest;
      }
    }
    return oldest;
  }

  /** The last calls, oldest first. */
  public List<LoggedCall> recent(int count) {
    return recent.stream().skip(Math.max(0, recent.size() - count)).toList();
  }

  /** The few calls before a pending one, oldest first. */
  public List<LoggedCall> before(long number) {
    Chunk chunk = chunkOf(number);
    var calls = new ArrayList<LoggedCall>();
    for (int back = 1; back <= offset(number) && calls.size() < CONTEXT; back++) {
      if (chunk.descriptions[offset(number) - back] != null) {
        calls.add(chunk.get(number - back));
      }
    }
    chunk.preceding.reversed().stream().limit(CONTEXT - calls.size()).forEach(calls::add);
    return calls.reversed();
  }

  /** Gives a pending send or receive its peer, and its place in their channel. */
  public void place(long number, int peer, long seq) {
    chunkOf(number).peers[offset(number)] = peer;
    chunkOf(number).seqs[offset(number)] = seq;
  }

  long seq(long number) {
    return chunkOf(number).seqs[offset(number)];
  }

  /** Links two pending calls of one {@link CallQueue}. */
  void link(long number, long next) {
    chunkOf(number).nextOffsets[offset(number)] = Math.toIntExact(next - number);
  }

  long next(long number) {
    return number + chunkOf(number).nextOffsets[offset(number)];
  }

  /** Runs an action when a pending call is retired. */
  public void onRetirement(long number, Runnable action) {
    onRetirement.computeIfAbsent(number, _ -> new ArrayList<>(1)).add(action);
  }

  /** Retires a pending call. */
  public void retire(long number) {
    chunkOf(number).pending.clear(offset(number));
    freeIfRetired(number);
    List<Runnable> actions = onRetirement.remove(number);
    if (actions != null) {
      actions.forEach(Runnable::run);
    }
  }

  /** Removes a call that never reached a peer, as if it had not been made. */
  @SuppressWarnings("NullAway") // A number with no call has no description.
  public void erase(long number) {
    recent.removeIf(call -> call.number() == number);
    if (isPending(number)) {
      chunkOf(number).descriptions[offset(number)] = null;
      retire(number);
    }
  }

  private void freeIfRetired(long number) {
    if (number / CHUNK != lastNumber / CHUNK) {
      chunks.computeIfPresent(number / CHUNK, (_, chunk) -> chunk.pending.isEmpty() ? null : chunk);
    }
  }
}
