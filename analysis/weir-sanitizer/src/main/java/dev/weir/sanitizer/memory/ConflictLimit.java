package dev.weir.sanitizer.memory;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Ends a search through one tree once it has enough conflicts to report. Suppressed conflicts are
 * not enough, or they would hide the others. One instance serves every search in turn.
 */
public final class ConflictLimit {
  /** How many suppressed conflicts a search looks past. */
  public static final int MOST_SUPPRESSED = 16_384;

  private static final int ENOUGH = 32;

  /** Says whether the finding that a conflict would make is suppressed. */
  @FunctionalInterface
  public interface Filter {
    /** The action is the current event's on the buffer: a read, a write or a free. */
    boolean suppresses(TrackedBuffer buffer, String action, Conflict conflict);
  }

  private final Filter filter;
  private int reportable;
  private int suppressed;
  private @Nullable Conflict lastSuppressed;
  private boolean exhausted;

  /** Asks the filter about each conflict. */
  public ConflictLimit(Filter filter) {
    this.filter = filter;
  }

  /** Whether a search has ever ended among suppressed conflicts, with others left unseen. */
  public boolean wasExhausted() {
    return exhausted;
  }

  void startSearch() {
    reportable = 0;
    suppressed = 0;
  }

  /** Once one search is exhausted the verdict says so, and long ones are not worth their time. */
  boolean isReached() {
    return reportable >= ENOUGH || (exhausted && suppressed >= ENOUGH);
  }

  /** Counts a conflict, and keeps it unless enough like it are suppressed already. */
  void add(TrackedBuffer buffer, String action, Conflict conflict, List<Conflict> kept) {
    boolean isRepeat = suppressed > 0 && lastSuppressed != null && conflict.isLike(lastSuppressed);
    if (!isRepeat && !filter.suppresses(buffer, action, conflict)) {
      reportable++;
      kept.add(conflict);
      return;
    }
    lastSuppressed = conflict;
    if (++suppressed <= ENOUGH) {
      kept.add(conflict);
    }
    exhausted |= suppressed > MOST_SUPPRESSED;
  }
}
