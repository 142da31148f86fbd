package dev.weir.sanitizer.handle;

import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The ids of objects that ended long ago, in bounded memory.
 *
 * <p>Producers number their ids, as in {@code 17} or {@code e#17}, so they are kept exactly as runs
 * of serials for each stem. When there are too many runs, only the lowest and the highest serial
 * are kept, for each of a fixed number of groups of stems. A producer that counts upwards never
 * makes a new id between those.
 */
final class EndedIds {
  /** Whether an id is one of them. */
  enum Answer {
    NO,
    MAYBE,
    YES
  }

  private static final int MOST_RUNS = 65_536;
  private static final int GROUPS = 16_381;

  /** So many digits always fit a long. */
  private static final int MOST_DIGITS = 18;

  private record Bounds(long lowest, long highest) {
    Bounds join(Bounds other) {
      return new Bounds(Math.min(lowest, other.lowest), Math.max(highest, other.highest));
    }
  }

  /** Consecutive serials of one stem, from its key in a tree up to here. */
  private static final class Run {
    final String stem;
    long last;

    Run(String stem, long last) {
      this.stem = stem;
      this.last = last;
    }
  }

  private final Map<String, TreeMap<Long, Run>> runsByStem = new HashMap<>();
  private final Map<Integer, Bounds> boundsByGroup = new HashMap<>();
  private int runCount;

  // Ids mostly come in order, and these two spare those a search: the highest serial of any stem,
  // and the run that last grew, if it is its stem's highest.
  private long highest;
  private @Nullable Run growing;

  void add(String id) {
    int split = stemLength(id);
    long serial = serialOf(id, split);
    highest = Math.max(highest, serial);
    if (growing != null
        && growing.last == serial - 1
        && growing.stem.length() == split
        && id.startsWith(growing.stem)) {
      growing.last = serial;
    } else {
      insert(id.substring(0, split), serial);
    }
  }

  Answer find(String id) {
    int split = stemLength(id);
    long serial = serialOf(id, split);
    if (serial > highest) {
      return Answer.NO;
    }
    String stem = id.substring(0, split);
    TreeMap<Long, Run> runs = runsByStem.get(stem);
    Map.Entry<Long, Run> below = runs == null ? null : runs.floorEntry(serial);
    if (below != null && serial <= below.getValue().last) {
      return Answer.YES;
    }
    Bounds bounds = boundsByGroup.get(groupOf(stem));
    return bounds != null && bounds.lowest <= serial && serial <= bounds.highest
        ? Answer.MAYBE
        : Answer.NO;
  }

  private void insert(String stem, long serial) {
    TreeMap<Long, Run> runs = runsByStem.computeIfAbsent(stem, _ -> new TreeMap<>());
    Map.Entry<Long, Run> below = runs.floorEntry(serial);
    if (below == null || below.getValue().last < serial - 1) {
      below = Map.entry(serial, new Run(stem, serial));
      runs.put(serial, below.getValue());
      runCount++;
    }
    Run run = below.getValue();
    run.last = Math.max(run.last, serial);
    Run above = runs.remove(run.last + 1);
    if (above != null) {
      run.last = above.last;
      runCount--;
    }
    growing = runs.higherKey(run.last) == null ? run : null;
    if (runCount > MOST_RUNS) {
      keepOnlyBounds();
    }
  }

  private void keepOnlyBounds() {
    runsByStem.forEach(
        (stem, runs) ->
            boundsByGroup.merge(
                groupOf(stem),
                new Bounds(runs.firstKey(), runs.lastEntry().getValue().last),
                Bounds::join));
    runsByStem.clear();
    runCount = 0;
    growing = null;
  }

  private static int groupOf(String stem) {
    return Math.floorMod(stem.hashCode(), GROUPS);
  }

  /** Leading zeros belong to the stem, so that no two ids have the same stem and serial. */
  private static int stemLength(String id) {
    int split = id.length();
    for (int at = id.length() - 1; at >= Math.max(0, id.length() - MOST_DIGITS); at--) {
      char digit = id.charAt(at);
      if (digit < '0' || digit > '9') {
        break;
      }
      split = digit == '0' ? split : at;
    }
    return split;
  }

  private static long serialOf(String id, int split) {
    return split == id.length() ? 0 : Long.parseLong(id, split, id.length(), 10);
  }
}
