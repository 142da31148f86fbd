package dev.weir.sanitizer.written;

import dev.weir.sanitizer.Finding;
import dev.weir.trace.StridedAccess;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of one buffer that have been written.
 *
 * <p>Its memory and the cost of each call are bounded. Past a bound it counts more bytes as written
 * than were, and never fewer, so a byte that it calls unwritten truly is.
 */
public final class WrittenBytes {
  /** Limits the ranges that all the buffers of a trace store together, and their work. */
  public static final class Quota {
    private long left;
    private long savedSteps = MAX_SAVED_STEPS;

    /** Allows this many ranges. */
    public Quota(long ranges) {
      left = ranges;
    }
  }

  /** How many strided writes are kept whole. Each step of a search looks at all of them. */
  private static final int MAX_STRIDED = 32;

  /** How many steps one access may take. */
  private static final int MAX_STEPS = 65_536;

  /** What each access adds to the saved steps. It keeps the work linear in the trace. */
  private static final int STEPS_PER_ACCESS = 256;

  private static final int MAX_SAVED_STEPS = 1 << 22;

  private final long bufferBytes;
  private final Quota quota;

  /** The end of each range, by its start. No two ranges overlap or adjoin. */
  private final NavigableMap<Long, Long> ranges = new TreeMap<>();

  private final List<Runs> strided = new ArrayList<>();
  private long stepsLeft;

  /** Starts with nothing written. */
  public WrittenBytes(long bufferBytes, Quota quota) {
    this.bufferBytes = bufferBytes;
    this.quota = quota;
  }

  /** Whether every byte is known to be written. */
  public boolean isComplete() {
    return ranges.getOrDefault(0L, 0L) >= bufferBytes;
  }

  /** Whether no byte is written. */
  public boolean isEmpty() {
    return ranges.isEmpty() && strided.isEmpty();
  }

  /** Returns its share of the quota. It must not be used again. */
  public void release() {
    quota.left += ranges.size();
  }

  /** Marks the bytes of an access as written. */
  public void add(StridedAccess write) {
    Runs span = Runs.spanOf(write, bufferBytes);
    if (span != null) {
      List<Runs> parts = partsOf(write, span);
      withdrawSteps();
      (parts == null ? List.of(span) : parts).forEach(this::add);
      returnSteps();
    }
  }

  /**
   * Finds unwritten bytes that a read needs.
   *
   * @param partial whether the read may need only a part of its bytes, so that one written byte is
   *     enough
   * @return one unbroken range of them, or null if there is none
   */
  public Finding.@Nullable Range findUnwritten(StridedAccess read, boolean partial) {
    Runs span = Runs.spanOf(read, bufferBytes);
    if (span == null) {
      return null;
    }
    withdrawSteps();
    Finding.Range gap = search(read, span, partial);
    boolean exhausted = stepsLeft <= 0;
    returnSteps();
    if (gap == null && exhausted) {
      // The same read would exhaust the search every time.
      add(read);
    }
    return gap;
  }

  private Finding.@Nullable Range search(StridedAccess read, Runs span, boolean partial) {
    List<Runs> parts = partsOf(read, span);
    if (parts == null) {
      long firstRunEnd = Math.min(span.start() + read.run(), bufferBytes);
      return touchesWritten(span) ? null : firstGap(Runs.range(span.start(), firstRunEnd));
    }
    if (partial && parts.stream().anyMatch(this::touchesWritten)) {
      return null;
    }
    Finding.Range gap = null;
    for (int i = 0; i < parts.size() && gap == null; i++) {
      gap = firstGap(parts.get(i));
    }
    return gap;
  }

  private void withdrawSteps() {
    long saved = Math.min(MAX_SAVED_STEPS, quota.savedSteps + STEPS_PER_ACCESS);
    stepsLeft = Math.min(MAX_STEPS, saved);
    quota.savedSteps = saved - stepsLeft;
  }

  private void returnSteps() {
    quota.savedSteps += Math.max(0, stepsLeft);
  }

  private static @Nullable List<Runs> partsOf(StridedAccess access, Runs span) {
    return access.counts().isEmpty() ? List.of(span) : Runs.partsOf(access);
  }

  private void add(Runs written) {
    Runs runs = written;
    for (int i = strided.size() - 1; i >= 0 && runs.count() > 1; i--) {
      Runs union = strided.get(i).unionWith(runs);
      if (union != null) {
        strided.remove(i);
        runs = union;
        i = strided.size(); // The union may now adjoin one that was passed over.
      }
    }
    if (runs.count() > 1 && strided.size() < MAX_STRIDED) {
      strided.add(runs);
    } else if (runs.count() <= Math.min(stepsLeft, quota.left)) {
      stepsLeft -= runs.count();
      for (long i = 0; i < runs.count(); i++) {
        long start = runs.start() + i * runs.stride();
        addRange(start, start + runs.run());
      }
    } else {
      addRange(runs.start(), runs.end());
    }
  }

  /** With no quota left, a range is joined to a neighbour, and the gap between them is lost. */
  private void addRange(long from, long to) {
    long start = from;
    long end = to;
    int sizeBefore = ranges.size();
    Map.Entry<Long, Long> below = ranges.floorEntry(start);
    Long above = ranges.ceilingKey(start);
    boolean touchesAbove = above != null && above <= end;
    if (below != null && (below.getValue() >= start || (quota.left <= 0 && !touchesAbove))) {
      start = below.getKey();
    } else if (above != null && quota.left <= 0) {
      end = Math.max(end, above);
    }
    for (var next = ranges.ceilingEntry(start);
        next != null && next.getKey() <= end;
        next = ranges.ceilingEntry(start)) {
      end = Math.max(end, next.getValue());
      ranges.remove(next.getKey());
    }
    ranges.put(start, end);
    quota.left -= ranges.size() - sizeBefore;
  }

  /** Whether any of these bytes is written. It is also true if the steps run out. */
  private boolean touchesWritten(Runs read) {
    for (long at = read.start(); at < bufferBytes; ) {
      long written = nextWritten(at);
      if (written == at || !takeStep()) {
        return true;
      }
      at = read.next(written);
    }
    return false;
  }

  /** The first unwritten range among these bytes, or null if none is found within the steps. */
  private Finding.@Nullable Range firstGap(Runs read) {
    for (long at = read.start(); at < bufferBytes && takeStep(); ) {
      long covered = endOfRange(at);
      for (Runs write : strided) {
        covered = write.contains(at) ? Math.max(covered, write.coversUntil(read, at)) : covered;
      }
      if (covered == at) {
        long end = Math.min(Math.min(read.endOfRun(at), nextWritten(at)), bufferBytes);
        return new Finding.Range(at, end - at);
      }
      at = read.next(covered);
    }
    return null;
  }

  private boolean takeStep() {
    stepsLeft -= 1 + strided.size();
    return stepsLeft > 0;
  }

  /** The end of the range that holds a position, or the position itself if none does. */
  private long endOfRange(long position) {
    Map.Entry<Long, Long> below = ranges.floorEntry(position);
    return below == null ? position : Math.max(position, below.getValue());
  }

  /** The first written byte at or after a position, or {@link Runs#NONE}. */
  private long nextWritten(long position) {
    if (endOfRange(position) > position) {
      return position;
    }
    Long above = ranges.ceilingKey(position);
    long next = above == null ? Runs.NONE : above;
    for (Runs write : strided) {
      next = Math.min(next, write.next(position));
    }
    return next;
  }
}
