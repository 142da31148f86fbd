package dev.weir.sanitizer.collective.match;

import dev.weir.sanitizer.collective.rank.GroupInfo;
import dev.weir.sanitizer.collective.rank.Member;
import dev.weir.sanitizer.collective.rank.RankProcess;
import dev.weir.sanitizer.collective.rank.Roster;
import dev.weir.trace.RankEvent.GroupJoin;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The processes and groups that share a {@code world}. */
public final class Job {
  private record GroupKey(String id, List<Integer> ranks) {}

  private final @Nullable String world;
  private final JobContext context;
  private final Map<Integer, RankProcess> processes = new HashMap<>();
  private final Map<Integer, Member> firstClaims = new HashMap<>();
  private final SortedMap<Integer, SortedMap<String, Member>> duplicates = new TreeMap<>();

  /** A group may be destroyed and created again, and a rank may do so before the others have. */
  private final Map<GroupKey, List<ProcessGroup>> generations = new HashMap<>();

  Job(@Nullable String world, JobContext context) {
    this.world = world;
    this.context = context;
  }

  /** Its {@code world} in traces. */
  public @Nullable String world() {
    return world;
  }

  /** Its mismatches and counts. */
  public JobContext context() {
    return context;
  }

  /** Its processes, by rank. */
  public Map<Integer, RankProcess> processes() {
    return processes;
  }

  /**
   * Whether two processes claim one rank. Nothing then shows which processes belong together, so
   * nothing is concluded from any of them.
   */
  public boolean isAmbiguous() {
    return !duplicates.isEmpty();
  }

  /** The memberships of the processes that claim the lowest such rank, by trace. */
  public List<Member> duplicates() {
    int rank = duplicates.firstKey();
    return List.copyOf(Objects.requireNonNull(duplicates.get(rank)).values());
  }

  /** Its groups that are still needed, in an order that does not depend on who joined first. */
  public List<ProcessGroup> groups() {
    return generations.values().stream()
        .flatMap(List::stream)
        .sorted(
            Comparator.<ProcessGroup, String>comparing(group -> group.roster().group().id())
                .thenComparingInt(group -> group.roster().group().ranks().getFirst()))
        .toList();
  }

  ProcessGroup groupFor(GroupJoin join) {
    List<ProcessGroup> all =
        generations.computeIfAbsent(
            new GroupKey(join.group(), join.members()), _ -> new ArrayList<>());
    for (ProcessGroup group : all) {
      if (group.roster().member(join.rank()) == null) {
        return group;
      }
    }
    all.add(new ProcessGroup(new Roster(new GroupInfo(join), processes), context));
    return all.getLast();
  }

  void claim(Member member) {
    Member first = firstClaims.putIfAbsent(member.rank(), member);
    processes.putIfAbsent(member.rank(), member.process());
    if (first != null && !first.process().equals(member.process())) {
      SortedMap<String, Member> claims =
          duplicates.computeIfAbsent(member.rank(), _ -> new TreeMap<>());
      claims.putIfAbsent(first.process().trace(), first);
      claims.putIfAbsent(member.process().trace(), member);
    }
  }

  void release(ProcessGroup group) {
    GroupInfo info = group.roster().group();
    generations.computeIfPresent(
        new GroupKey(info.id(), info.ranks()),
        (_, all) -> all.remove(group) && all.isEmpty() ? null : all);
  }
}
