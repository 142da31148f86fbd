package dev.weir.results.flight;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What one dump says of its process. It does not say which rank that is. */
final class FlightDump {
  /**
   * A process group.
   *
   * @param description such as {@code default_pg} or {@code mesh_tp}
   * @param members in the group's order, or null if the dump does not list them
   */
  record Group(String description, @Nullable List<Integer> members) {
    boolean isDefault() {
      return description.equals("default_pg");
    }
  }

  /**
   * When its entries were made.
   *
   * @param firstId the number of its first entry. It is above 0 in a ring that has wrapped
   * @param nextId the number that the process's next entry would have had
   * @param from in nanoseconds since 1970, or 0 if that is unknown
   * @param latest when an entry was last made, or seen to complete
   * @param until when the last entry's timeout would have run out
   * @param samples the times of a few entries, which no other process has
   */
  record History(long firstId, long nextId, long from, long latest, long until, Set<Long> samples) {
    boolean endsBefore(long time) {
      return latest > 0 && latest < time;
    }
  }

  final Path file;

  /** Such as {@code nccl}, or empty if no entry names it. */
  final String backend;

  /** The groups that the process is known to be in, by name. */
  final Map<String, Group> groups;

  final List<FlightCall> calls;
  final History history;

  /** Whether it has every call that the process has made. */
  final boolean whole;

  /** For each kind of send or receive, when the last one that has completed was made. */
  final Map<FlightOperation, Long> completedTransfers;

  final Set<CoverageGap> gaps;
  final Set<String> misnumberedGroups;

  FlightDump(
      Path file,
      String backend,
      Map<String, Group> groups,
      CallAssembler calls,
      History history,
      boolean whole) {
    this.file = file;
    this.backend = backend;
    this.groups = groups;
    this.calls = new FlightCalls(calls.calls());
    this.history = history;
    this.whole = whole;
    completedTransfers = calls.completedTransfers();
    gaps = calls.gaps();
    misnumberedGroups = calls.misnumberedGroups();
  }

  /** The number of the job's ranks, or 0 if it does not say. */
  int worldSize() {
    return groups.values().stream()
        .filter(Group::isDefault)
        .mapToInt(group -> group.members == null ? 0 : group.members.size())
        .max()
        .orElse(0);
  }

  boolean hasSites() {
    return calls.stream().anyMatch(call -> !call.operation().site().isEmpty());
  }

  /** Whether both have an entry in common, and so come from one process. */
  boolean isOfSameProcess(FlightDump other) {
    return history.samples.stream().anyMatch(other.history.samples::contains);
  }

  /** Whether it may have been running at the same time as another dump's process. */
  boolean overlaps(FlightDump other) {
    return history.from == 0
        || other.history.from == 0
        || (history.from <= other.history.until && other.history.from <= history.until);
  }
}
