package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.EpochTable;
import dev.weir.trace.stride.ByteSet;
import dev.weir.trace.stride.OverlapSearch;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The part of a {@link ConflictScan} that compares accesses whose spans overlap, where one of them
 * has gaps.
 *
 * <p>Such a comparison can be long, and can come to nothing for any number of records. So the steps
 * are paid from a budget, to which each access adds. That keeps the work linear in the trace.
 */
final class StridedScan {
  private static final long MAX_STEPS_PER_PAIR = 1 << 18;
  private static final long STEPS_PER_ACCESS = 1 << 11;
  private static final long MAX_BUDGET = 1 << 24;

  private final EpochTable epochTable;
  private final OverlapSearch search = new OverlapSearch();
  private long budget = MAX_BUDGET;
  private long lastPitch;

  // The current search of one tree: how many records shared no byte with the access, and the
  // access's columns, once that has happened often enough to look for a shortcut.
  private int misses;
  private @Nullable ColumnBand band;

  StridedScan(EpochTable epochTable) {
    this.epochTable = epochTable;
  }

  void beginAccess() {
    budget = Math.min(MAX_BUDGET, Math.max(0, budget) + STEPS_PER_ACCESS);
  }

  void beginTree() {
    misses = 0;
    band = null;
  }

  boolean isExhausted() {
    return budget <= 0;
  }

  /** Compares the access with a record. After an overlap, {@link #shared} says where it is. */
  OverlapSearch.Result compare(ByteSet access, ByteSet recorded) {
    OverlapSearch.Result result =
        search.search(access, recorded, Math.min(budget, MAX_STEPS_PER_PAIR));
    spend(search.steps());
    if (result == OverlapSearch.Result.DISJOINT
        && band == null
        && ++misses >= epochTable.longSearchSteps()) {
      band = chooseBand(access, recorded);
    }
    return result;
  }

  /**
   * Slices of an array may differ in any dimension, and each has a pitch of its own. The last pitch
   * is kept while it works, since a subtree remembers its columns at only one.
   */
  private @Nullable ColumnBand chooseBand(ByteSet access, ByteSet recorded) {
    ColumnBand chosen = ColumnBand.apartFrom(access, recorded, lastPitch);
    if (chosen == null) {
      List<Long> pitches = (recorded.source() != null ? recorded : access).pitches();
      for (int i = 0; i < pitches.size() && chosen == null; i++) {
        chosen = ColumnBand.apartFrom(access, recorded, pitches.get(i));
      }
    }
    lastPitch = chosen == null ? lastPitch : chosen.pitch();
    return chosen;
  }

  ByteSet shared() {
    return ByteSet.range(search.sharedFirst(), search.sharedLast());
  }

  /** Whether every record of a subtree is known to lie in other columns than the access. */
  boolean missesSubtree(AccessRecord node) {
    if (band == null) {
      return false;
    }
    ColumnBand columns = columnsOf(node, band.pitch());
    return columns != null && !columns.overlaps(band);
  }

  /** It stops at the first record that fills a row, so other matrices' bands are left alone. */
  private @Nullable ColumnBand columnsOf(AccessRecord node, long pitch) {
    if (node.columns != null && node.columns.pitch() == pitch) {
      return node.columns;
    }
    if (isExhausted()) {
      return null;
    }
    spend(1);
    // An empty range has no column, so any will do.
    ByteSet own = node.first <= node.last ? node.bytes() : ByteSet.range(node.first, node.first);
    ColumnBand columns = include(include(ColumnBand.of(own, pitch), node.left), node.right);
    if (columns != null) {
      node.columns = columns;
    }
    return columns;
  }

  private @Nullable ColumnBand include(@Nullable ColumnBand columns, @Nullable AccessRecord child) {
    if (columns == null || child == null) {
      return columns;
    }
    ColumnBand ofChild = columnsOf(child, columns.pitch());
    return ofChild == null ? null : columns.union(ofChild);
  }

  private void spend(long steps) {
    budget -= steps;
    epochTable.countSteps(steps);
  }
}
