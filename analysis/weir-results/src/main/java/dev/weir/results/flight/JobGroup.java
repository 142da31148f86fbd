package dev.weir.results.flight;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/** A process group of a job, and how far each member's dump has come in it. */
final class JobGroup {
  /** The name that all its members know it by. */
  final String id;

  final String name;
  final List<Integer> members;

  /** Whether no dump lists its members, so that they are those that were seen to use it. */
  final boolean inferred;

  /** Whether the members number its collectives differently. */
  boolean misnumbered;

  private final Map<Integer, Long> firstSeqs = new HashMap<>();
  private final Map<Integer, Long> lastSeqs = new HashMap<>();
  private long earliestSeq = Long.MAX_VALUE;
  private long lastCompleted;

  /** The last collective that some member has completed, and that needs all members. */
  private long lastEnteredByAll;

  private JobGroup(String id, FlightDump.Group group, List<Integer> members) {
    this.id = id;
    this.members = members;
    inferred = group.members() == null;
    boolean described = !group.description().isEmpty() && !group.description().equals("undefined");
    name = group.isDefault() ? "default" : described ? group.description() : id;
  }

  /** The groups of each rank that has a dump, by their ids. */
  static Map<Integer, Map<String, JobGroup>> of(FlightJob job) {
    var listed = new HashMap<List<Object>, JobGroup>();
    var users = new LinkedHashMap<String, List<Integer>>();
    var groups = new HashMap<Integer, Map<String, JobGroup>>();
    job.dumps.keySet().forEach(rank -> groups.put(rank, new LinkedHashMap<>()));
    job.dumps.forEach(
        (rank, dump) ->
            dump.groups.forEach(
                (id, group) -> {
                  List<Integer> members = group.members();
                  if (members == null) {
                    users.computeIfAbsent(id, _ -> new ArrayList<>()).add(rank);
                  } else if (!listed.containsKey(List.of(id, members))) {
                    var joined = new JobGroup(id, group, members);
                    listed.put(List.of(id, members), joined);
                    joined.addTo(groups);
                  }
                }));
    users.forEach((id, ranks) -> infer(id, ranks, job).addTo(groups));
    job.dumps.forEach((rank, dump) -> observe(rank, dump, groups.getOrDefault(rank, Map.of())));
    return groups;
  }

  /** The first collective that a member's dump knows, or would know if it had been entered. */
  long firstSeq(int rank, FlightDump dump) {
    long earliest = earliestSeq == Long.MAX_VALUE ? 1 : earliestSeq;
    return firstSeqs.getOrDefault(
        rank, dump.whole ? earliest : Math.max(earliest, lastCompleted + 1));
  }

  /** The last collective that a member is known to have entered. */
  long lastSeq(int rank, FlightDump dump) {
    return lastSeqs.getOrDefault(rank, firstSeq(rank, dump) - 1);
  }

  /** Whether a member lacks a collective that cannot have completed without it. */
  boolean hasOutrun(int rank, FlightDump dump) {
    return !misnumbered && lastSeq(rank, dump) < lastEnteredByAll;
  }

  private static JobGroup infer(String id, List<Integer> users, FlightJob job) {
    FlightDump.Group group =
        Objects.requireNonNull(
            Objects.requireNonNull(job.dumps.get(users.getFirst())).groups.get(id));
    int size = Math.max(job.statedSize(), job.dumps.lastKey() + 1);
    return new JobGroup(
        id, group, group.isDefault() ? IntStream.range(0, size).boxed().toList() : users);
  }

  /** A member lists a group only after its first call there, so the others' lists count too. */
  private void addTo(Map<Integer, Map<String, JobGroup>> groups) {
    for (int member : members) {
      Map<String, JobGroup> own = groups.get(member);
      if (own != null) {
        own.putIfAbsent(id, this);
      }
    }
  }

  private static void observe(int rank, FlightDump dump, Map<String, JobGroup> groups) {
    for (FlightCall call : dump.calls) {
      JobGroup group = groups.get(call.operation().group());
      if (group != null && call.seq() > 0) {
        group.observe(rank, call);
      }
    }
    groups
        .values()
        .forEach(group -> group.misnumbered |= dump.misnumberedGroups.contains(group.id));
  }

  private void observe(int rank, FlightCall call) {
    firstSeqs.putIfAbsent(rank, call.seq());
    lastSeqs.put(rank, call.seq());
    earliestSeq = Math.min(earliestSeq, call.seq());
    if (call.state() == FlightCall.State.COMPLETE) {
      lastCompleted = Math.max(lastCompleted, call.seq());
      if (call.operation().needsAllMembers()) {
        lastEnteredByAll = Math.max(lastEnteredByAll, call.seq());
      }
    }
  }
}
