package dev.weir.sanitizer.finding;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Suppressions;
import dev.weir.trace.Severity;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Collects sightings: drops the suppressed, and counts those between the same two sites as one. */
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
    static Key of(Sighting seen) {
      Side one = Side.of(seen.call);
      Side two = Side.of(seen.other);
      boolean sited = !one.site.isEmpty() || !two.site.isEmpty();
      return new Key(
          seen.kind,
          seen.severity,
          seen.assumed,
          one.equals(two) ? Set.of(one) : Set.of(one, two),
          sited ? null : seen.buffer,
          seen.topic);
    }
  }

  private static final class Tally {
    final Finding first;
    long count;
    long countedLine;

    Tally(Finding first) {
      this.first = first;
      count = first.count();
      countedLine = first.call().line();
    }

    Finding total() {
      return new Finding(
          first.kind(),
          first.severity(),
          first.assumed(),
          first.message(),
          first.call(),
          first.other(),
          first.buffer(),
          first.range(),
          first.allocation(),
          first.fix(),
          count);
    }
  }

  private final Suppressions suppressions;
  private final Consumer<Finding> onFirstSight;
  private final Map<Key, Tally> tallies = new LinkedHashMap<>();
  private long suppressed;

  /** Hands each finding to {@code onFirstSight} when it is first seen. */
  public Findings(Suppressions suppressions, Consumer<Finding> onFirstSight) {
    this.suppressions = suppressions;
    this.onFirstSight = onFirstSight;
  }

  /** Suppression comes before counting, so that a rule for one name hides no other at that site. */
  public Fate add(Sighting seen) {
    if (suppressions.matches(seen.kind, seen.call, seen.other, seen.buffer)) {
      suppressed += seen.times;
      return Fate.SUPPRESSED;
    }
    Key key = Key.of(seen);
    Tally tally = tallies.get(key);
    if (tally == null) {
      Finding finding = seen.describe();
      tallies.put(key, new Tally(finding));
      onFirstSight.accept(finding);
      return Fate.NEW;
    }
    // An event counts once however many ranges it conflicts in; but each leaked object counts.
    if (tally.countedLine != seen.call.line() || seen.kind == FindingKind.LEAK) {
      tally.countedLine = seen.call.line();
      tally.count += seen.times;
    }
    return Fate.REPEAT;
  }

  /** How many sightings were suppressed. */
  public long suppressed() {
    return suppressed;
  }

  /** The findings, in the order of their lines. */
  public List<Finding> toList() {
    var findings = new ArrayList<Finding>(tallies.size());
    for (Tally tally : tallies.values()) {
      findings.add(tally.total());
    }
    findings.sort(Comparator.comparingLong(finding -> finding.call().line()));
    return findings;
  }
}
