package dev.weir.sanitizer.collective.rank;

import dev.weir.sanitizer.collective.result.CollectiveCall;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Which of a group's ranks have joined it, and what is known of the others. */
public final class Roster {
  private final GroupInfo group;
  private final Map<Integer, RankProcess> processes;
  private final @Nullable Member[] members;
  private int joined;
  private boolean isSealed;

  /** Starts an empty roster. {@code processes} are the job's, by rank, and may grow. */
  public Roster(GroupInfo group, Map<Integer, RankProcess> processes) {
    this.group = group;
    this.processes = processes;
    members = new Member[group.size()];
  }

  /** The group. */
  public GroupInfo group() {
    return group;
  }

  /** Adds a member. */
  public void add(Member member) {
    members[group.indexOf(member.rank())] = member;
    joined++;
  }

  /** Whether every rank has joined. */
  public boolean isFull() {
    return joined == members.length;
  }

  /** Whether every rank has a trace, even if it has not joined yet. */
  public boolean isTraced() {
    return isFull() || processes.keySet().containsAll(group.ranks());
  }

  /** Notes that no more events will come. */
  public void seal() {
    isSealed = true;
  }

  /** Whether no more events will come. */
  public boolean isSealed() {
    return isSealed;
  }

  /** The membership of one of the group's ranks, if it has joined. */
  public @Nullable Member member(int rank) {
    return members[group.indexOf(rank)];
  }

  /** The members that have joined. */
  public List<Member> members() {
    return Arrays.stream(members).filter(Objects::nonNull).toList();
  }

  /** The process of one of the group's ranks, if it has joined any group of the job. */
  public @Nullable RankProcess process(int rank) {
    Member member = member(rank);
    return member != null ? member.process() : processes.get(rank);
  }

  /** Whether a rank may have entered calls on the group that no trace will ever show. */
  public boolean isUnknown(int rank) {
    Member member = member(rank);
    if (member != null) {
      return member.isLost();
    }
    RankProcess process = processes.get(rank);
    return process == null
        ? isSealed
        : process.isCut() || process.isPartial() || process.isSnapshot();
  }

  /** Where a rank left the group, or left its job without ever joining the group. */
  public @Nullable CollectiveCall departure(int rank) {
    Member member = member(rank);
    if (member != null) {
      return member.departure();
    }
    RankProcess process = processes.get(rank);
    return process == null ? null : process.exit();
  }

  /** Whether a rank has left of its own accord, and its trace holds all its calls. */
  public boolean hasLeftCleanly(int rank) {
    RankProcess process = process(rank);
    return process != null && departure(rank) != null && !process.hasFailed() && !isUnknown(rank);
  }
}
