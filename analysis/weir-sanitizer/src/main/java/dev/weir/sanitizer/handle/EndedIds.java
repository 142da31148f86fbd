package dev.weir.sanitizer.handle;

import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The set of ids whose objects were destroyed long ago, in bounded memory.
 *
 * <p>Producers number their ids, so an id splits into a prefix and a serial: {@code e#17} is {@code
 * e#} and 17. The set is stored exactly, as runs of consecutive serials for each prefix. When there
 * are too many runs, it keeps only the lowest and highest serial for each of a fixed number of
 * groups of prefixes, and an id between those bounds is a {@link Membership#MAYBE}. A producer that
 * counts upwards never creates a new id between them.
 */
final class EndedIds {
  /** Whether an id is in the set. */
  enum Membership {
    NO,
    MAYBE,
    YES
  }

  private static final int MAX_RUNS = 65_536;
  private static final int GROUPS = 16_381;

  /** A number with this many digits always fits a long. */
  private static final int MAX_DIGITS = 18;

  private record SerialBounds(long lowest, long highest) {
    SerialBounds join(SerialBounds other) {
      return new SerialBounds(Math.min(lowest, other.lowest), Math.max(highest, other.highest));
    }
  }

  /** Consecutive serials with one prefix, from the run's key in its map up to {@link #last}. */
  private static final class SerialRun {
    final String prefix;
    long last;

    SerialRun(String prefix, long last) {
      this.prefix = prefix;
      this.last = last;
    }
  }

  private final Map<String, TreeMap<Long, SerialRun>> runsByPrefix = new HashMap<>();
  private final Map<Integer, SerialBounds> boundsByGroup = new HashMap<>();
  private int runCount;

  // Ids mostly arrive in order, and these two fields save those a search: the highest serial of any
  // prefix, and the run that was last extended, if it is the highest run of its prefix.
  private long highest;
  private @Nullable SerialRun lastExtended;

  void add(String id) {
    int split = prefixLength(id);
    long serial = serialOf(id, split);
    highest = Math.max(highest, serial);
    if (lastExtended != null
        && lastExtended.last == serial - 1
        && lastExtended.prefix.length() == split
        && id.startsWith(lastExtended.prefix)) {
      lastExtended.last = serial;
    } else {
      insert(id.substring(0, split), serial);
    }
  }

  Membership find(String id) {
    int split = prefixLength(id);
    long serial = serialOf(id, split);
    if (serial > highest) {
      return Membership.NO;
    }
    String prefix = id.substring(0, split);
    TreeMap<Long, SerialRun> runs = runsByPrefix.get(prefix);
    Map.Entry<Long, SerialRun> below = runs == null ? null : runs.floorEntry(serial);
    if (below != null && serial <= below.getValue().last) {
      return Membership.YES;
    }
    SerialBounds bounds = boundsByGroup.get(groupOf(prefix));
    return bounds != null && bounds.lowest <= serial && serial <= bounds.highest
        ? Membership.MAYBE
        : Membership.NO;
  }

  private void insert(String prefix, long serial) {
    TreeMap<Long, SerialRun> runs = runsByPrefix.computeIfAbsent(prefix, _ -> new TreeMap<>());
    Map.Entry<Long, SerialRun> below = runs.floorEntry(serial);
    if (below == null || below.getValue().last < serial - 1) {
      below = Map.entry(serial, new SerialRun(prefix, serial));
      runs.put(serial, below.getValue());
      runCount++;
    }
    SerialRun run = below.getValue();
    run.last = Math.max(run.last, serial);
    SerialRun above = runs.remove(run.last + 1);
    if (above != null) {
      run.last = above.last;
      runCount--;
    }
    lastExtended = runs.higherKey(run.last) == null ? run : null;
    if (runCount > MAX_RUNS) {
      keepOnlyBounds();
    }
  }

  private void keepOnlyBounds() {
    runsByPrefix.forEach(
        (prefix, runs) ->
            boundsByGroup.merge(
                groupOf(prefix),
                new SerialBounds(runs.firstKey(), runs.lastEntry().getValue().last),
                SerialBounds::join));
    runsByPrefix.clear();
    runCount = 0;
    lastExtended = null;
  }

  private static int groupOf(String prefix) {
    return Math.floorMod(prefix.hashCode(), GROUPS);
  }

  /** Leading zeros belong to the prefix, so that no two ids have the same prefix and serial. */
  private static int prefixLength(String id) {
    int split = id.length();
    for (int at = id.length() - 1; at >= Math.max(0, id.length() - MAX_DIGITS); at--) {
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
