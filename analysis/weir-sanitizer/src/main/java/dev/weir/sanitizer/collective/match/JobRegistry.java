package dev.weir.sanitizer.collective.match;

import dev.weir.sanitizer.collective.mismatch.MismatchLog;
import dev.weir.sanitizer.collective.rank.GroupInfo;
import dev.weir.sanitizer.collective.rank.LoggedCall;
import dev.weir.sanitizer.collective.rank.Member;
import dev.weir.sanitizer.collective.rank.RankProcess;
import dev.weir.trace.RankEvent.GroupJoin;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The jobs of a run, and their groups. */
public final class JobRegistry {
  private final Map<Optional<String>, Job> jobs = new HashMap<>();
  private final Map<GroupInfo, ProcessGroup> groups = new HashMap<>();
  private final Queue<Runnable> deferred = new ArrayDeque<>();
  private final Supplier<MismatchLog> newLog;
  private final int maxSkew;

  /**
   * Starts with no job.
   *
   * @param maxSkew how many calls one rank may be ahead before they are matched without the ranks
   *     behind
   */
  public JobRegistry(Supplier<MismatchLog> newLog, int maxSkew) {
    this.newLog = newLog;
    this.maxSkew = maxSkew;
  }

  /** The jobs, by world. */
  public List<Job> jobs() {
    return jobs.values().stream()
        .sorted(Comparator.comparing(job -> Objects.requireNonNullElse(job.world(), "")))
        .toList();
  }

  /** The groups of the jobs whose ranks are not in doubt. */
  public List<ProcessGroup> groups() {
    return jobs().stream()
        .filter(job -> !job.isAmbiguous())
        .flatMap(job -> job.groups().stream())
        .toList();
  }

  private Job job(@Nullable String world) {
    return jobs.computeIfAbsent(
        Optional.ofNullable(world),
        _ -> new Job(world, new JobContext(newLog.get(), deferred::add, maxSkew)));
  }

  /** Makes a process a member of a group. */
  public Member join(RankProcess process, GroupJoin event, long line) {
    Job job = job(event.world());
    ProcessGroup group = job.groupFor(event);
    Member member = process.join(group.roster().group(), event, line);
    groups.put(member.group(), group);
    job.claim(member);
    group.join(member, event.first());
    return member;
  }

  /** A member's group, unless all its members have left it and none of its calls is pending. */
  public @Nullable ProcessGroup groupOf(Member member) {
    return groups.get(member.group());
  }

  /** The group of a process's call, unless nothing can be concluded from it any more. */
  public @Nullable ProcessGroup groupOf(RankProcess process, LoggedCall call) {
    Member member = process.member(call);
    return member == null || job(member.group().world()).isAmbiguous() ? null : groupOf(member);
  }

  /** Notes that a member has left its group, and frees the group if it was the last. */
  public void depart(Member member, ProcessGroup group) {
    group.advance();
    runDeferred();
    if (group.isDoneAfterDeparture()) {
      groups.remove(member.group());
      job(member.group().world()).release(group);
      group.roster().members().forEach(each -> each.process().forget(each));
    }
  }

  /** Retires the calls that were waiting for those which the last event retired. */
  public void runDeferred() {
    while (!deferred.isEmpty()) {
      deferred.remove().run();
    }
  }

  /** Compares what is left, since no more events will come. */
  public void seal() {
    groups().forEach(ProcessGroup::seal);
    runDeferred();
  }

  /** How many processes the jobs have. */
  public int processCount() {
    return jobs.values().stream().mapToInt(job -> job.processes().size()).sum();
  }
}
