package dev.weir.sanitizer.finding;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Suppressions;
import dev.weir.trace.Severity;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Collects sightings: drops the suppressed, and counts those between the same two sites as one. It
 * lists a bounded number, and past each bound one finding counts all the rest and says so.
 */
public final class Findings {
  /** What became of a sighting. */
  public enum Fate {
    NEW,
    REPEAT,
    SUPPRESSED
  }

  /** A side is known by its site, or with none, by its name. */
  private record Side(List<String> site, @Nullable String name) {
    static Side of(@Nullable Call call) {
      if (call == null) {
        return new Side(List.of(), null);
      }
      return new Side(call.site(), call.site().isEmpty() ? call.name() : null);
    }
  }

  /** The sides are a set, since in a loop each of two racing calls takes its turn as the later. */
  private record Key(
      FindingKind kind,
      Severity severity,
      boolean assumed,
      Set<Side> sides,
      @Nullable String buffer,
      @Nullable String topic) {
    static Key of(Occurrence seen) {
      Side one = Side.of(seen.call);
      Side two = Side.of(seen.other);
      boolean sited = !one.site.isEmpty() || !two.site.isEmpty();
      return new Key(
          seen.kind,
          seen.severity,
          seen.assumed,
          one.equals(two) ? Set.of(one) : Set.of(one, two),
          sited ? null : seen.buffer,
          seen.isNotModelled() ? SourcePair.wording(seen.describe()) : seen.topic);
    }
  }

  private static final class Tally {
    final Finding first;
    final String remark;
    long count;
    long countedLine;

    Tally(Finding first, String remark) {
      this.first = first;
      this.remark = remark;
      count = first.count();
      countedLine = first.call().line();
    }

    Finding total() {
      return new Finding(
          first.kind(),
          first.severity(),
          first.assumed(),
          first.message() + remark,
          first.call(),
          first.other(),
          first.buffer(),
          first.range(),
          first.allocation(),
          first.fix(),
          count);
    }
  }

  /** The findings of one {@link SourcePair}, or past the last pair, of one kind and severity. */
  private static final class Group {
    final Set<List<String>> subjects = new HashSet<>();
    int listed;
    @Nullable Tally rest;
  }

  /** Past this many findings, a new pair of lines lists only its first. */
  public static final int MAX_LISTED = 10_000;

  private static final int MAX_PAIRS = 10_000;

  private final Suppressions suppressions;
  private final Consumer<Finding> onFirstSight;
  private final Map<Key, Tally> tallies = new LinkedHashMap<>();
  private final Map<SourcePair, Group> groups = new HashMap<>();
  private final List<Tally> rests = new ArrayList<>();
  private long suppressed;

  /** Hands each finding to {@code onFirstSight} when it is first seen. */
  public Findings(Suppressions suppressions, Consumer<Finding> onFirstSight) {
    this.suppressions = suppressions;
    this.onFirstSight = onFirstSight;
  }

  /** Suppression comes before counting, so that a rule for one name hides no other at that site. */
  public Fate add(Occurrence seen) {
    if (suppressions.matches(seen.kind, seen.call, seen.other, seen.buffer)) {
      suppressed += seen.times;
      return Fate.SUPPRESSED;
    }
    Key key = Key.of(seen);
    Tally tally = tallies.get(key);
    if (tally == null) {
      Finding finding = seen.describe();
      tally = place(key, finding);
      if (tally == null) {
        onFirstSight.accept(finding);
        return Fate.NEW;
      }
    }
    // An event counts once however many ranges it conflicts in; but each leaked object counts.
    if (tally.countedLine != seen.call.line() || seen.kind == FindingKind.LEAK) {
      tally.countedLine = seen.call.line();
      tally.count += seen.times;
    }
    return Fate.REPEAT;
  }

  /** Starts a tally for a finding that has none, or gives the one that counts it with others. */
  private @Nullable Tally place(Key key, Finding finding) {
    SourcePair pair = SourcePair.of(finding);
    boolean crowded = groups.size() >= MAX_PAIRS && !groups.containsKey(pair);
    Group group =
        groups.computeIfAbsent(
            crowded ? new SourcePair(pair.kind(), pair.severity(), List.of(), "") : pair,
            _ -> new Group());
    int room = crowded ? 0 : tallies.size() < MAX_LISTED ? SourcePair.MAX_LISTED : 1;
    // Many kernels may be launched from one line, and a flood from one must not hide another.
    boolean novel = group.subjects.size() < room && group.subjects.add(SourcePair.subject(finding));
    if (novel || group.listed < room) {
      group.listed++;
      tallies.put(key, new Tally(finding, ""));
    } else if (group.rest != null) {
      return group.rest;
    } else {
      group.rest =
          new Tally(
              finding,
              crowded
                  ? "; past %s pairs of source lines, this counts all others of its kind"
                      .formatted(MAX_PAIRS)
                  : "; this also counts all further callers and buffers of these lines");
      rests.add(group.rest);
    }
    return null;
  }

  /** How many sightings were suppressed. */
  public long suppressed() {
    return suppressed;
  }

  /** The findings, in the order of their lines. */
  public List<Finding> toList() {
    var findings = new ArrayList<Finding>(tallies.size());
    tallies.values().forEach(tally -> findings.add(tally.total()));
    rests.forEach(tally -> findings.add(tally.total()));
    findings.sort(Comparator.comparingLong(finding -> finding.call().line()));
    return findings;
  }
}
