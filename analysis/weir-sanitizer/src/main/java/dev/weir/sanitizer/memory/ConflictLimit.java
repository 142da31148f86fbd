package dev.weir.sanitizer.memory;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Stops the search of one tree once it has found enough conflicts to report. Suppressed conflicts
 * do not count, or they would hide the others. One instance is reused for every search.
 */
public final class ConflictLimit {
  /** How many suppressed conflicts a search looks past. */
  public static final int MAX_SUPPRESSED = 16_384;

  private static final int MAX_KEPT = 32;

  /** Decides whether the finding for a conflict would be suppressed. */
  @FunctionalInterface
  public interface SuppressionFilter {
    /** The action is what the current event does to the buffer: read, write or free. */
    boolean suppresses(TrackedBuffer buffer, String action, Conflict conflict);
  }

  private final SuppressionFilter filter;
  private int reportable;
  private int suppressed;
  private @Nullable Conflict lastSuppressed;
  private boolean exhausted;

  /** Creates a limit that tests each conflict with {@code filter}. */
  public ConflictLimit(SuppressionFilter filter) {
    this.filter = filter;
  }

  /**
   * Whether a search has ever stopped among suppressed conflicts, and so may have missed others.
   */
  public boolean wasExhausted() {
    return exhausted;
  }

  void startSearch() {
    reportable = 0;
    suppressed = 0;
  }

  /**
   * After one search is exhausted the verdict has a warning, so further long searches would add
   * nothing.
   */
  boolean isReached() {
    return reportable >= MAX_KEPT || (exhausted && suppressed >= MAX_KEPT);
  }

  /**
   * Counts a conflict, and adds it to {@code kept} unless it is suppressed and enough suppressed
   * ones are there already.
   */
  void add(TrackedBuffer buffer, String action, Conflict conflict, List<Conflict> kept) {
    boolean isRepeat =
        suppressed > 0 && lastSuppressed != null && conflict.isEquivalentTo(lastSuppressed);
    if (!isRepeat && !filter.suppresses(buffer, action, conflict)) {
      reportable++;
      kept.add(conflict);
      return;
    }
    lastSuppressed = conflict;
    if (++suppressed <= MAX_KEPT) {
      kept.add(conflict);
    }
    exhausted |= suppressed > MAX_SUPPRESSED;
  }
}
