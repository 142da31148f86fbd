package dev.weir.sanitizer.handle;

import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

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

  /** For each stem, the last serial of each run by its first. */
  private final Map<String, TreeMap<Long, Long>> runsByStem = new HashMap<>();

  private final Map<Integer, Bounds> boundsByGroup = new HashMap<>();
  private int runCount;

  void add(String id) {
    int split = stemLength(id);
    long serial = serialOf(id, split);
    TreeMap<Long, Long> runs =
        runsByStem.computeIfAbsent(id.substring(0, split), _ -> new TreeMap<>());
    Map.Entry<Long, Long> below = runs.floorEntry(serial);
    if (below != null && serial <= below.getValue()) {
      return;
    }
    Long endAbove = runs.remove(serial + 1);
    boolean extendsBelow = below != null && below.getValue() == serial - 1;
    runs.put(
        below != null && extendsBelow ? below.getKey() : serial,
        endAbove == null ? serial : endAbove);
    runCount += (extendsBelow ? 0 : 1) - (endAbove == null ? 0 : 1);
    if (runCount > MOST_RUNS) {
      keepOnlyBounds();
    }
  }

  Answer find(String id) {
    int split = stemLength(id);
    long serial = serialOf(id, split);
    String stem = id.substring(0, split);
    TreeMap<Long, Long> runs = runsByStem.get(stem);
    Map.Entry<Long, Long> below = runs == null ? null : runs.floorEntry(serial);
    if (below != null && serial <= below.getValue()) {
      return Answer.YES;
    }
    Bounds bounds = boundsByGroup.get(groupOf(stem));
    return bounds != null && bounds.lowest <= serial && serial <= bounds.highest
        ? Answer.MAYBE
        : Answer.NO;
  }

  private void keepOnlyBounds() {
    runsByStem.forEach(
        (stem, runs) ->
            boundsByGroup.merge(
                groupOf(stem),
                new Bounds(runs.firstKey(), runs.lastEntry().getValue()),
                Bounds::join));
    runsByStem.clear();
    runCount = 0;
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
