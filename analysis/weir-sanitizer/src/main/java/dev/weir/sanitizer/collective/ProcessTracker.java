package dev.weir.sanitizer.collective;

import dev.weir.sanitizer.collective.match.CallPlacement;
import dev.weir.sanitizer.collective.match.JobRegistry;
import dev.weir.sanitizer.collective.match.ProcessGroup;
import dev.weir.sanitizer.collective.mismatch.ExchangeSplits;
import dev.weir.sanitizer.collective.mismatch.RankFindings;
import dev.weir.sanitizer.collective.rank.CallInterner;
import dev.weir.sanitizer.collective.rank.CallLog;
import dev.weir.sanitizer.collective.rank.LoggedCall;
import dev.weir.sanitizer.collective.rank.Member;
import dev.weir.sanitizer.collective.rank.ProcessWaits;
import dev.weir.sanitizer.collective.rank.RankProcess;
import dev.weir.sanitizer.collective.rank.Signature;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.sanitizer.collective.result.RankState.Status;
import dev.weir.trace.RankEvent;
import dev.weir.trace.RankEvent.CollectiveEnter;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import dev.weir.trace.RankEvent.CollectiveFail;
import dev.weir.trace.RankEvent.CollectivePeer;
import dev.weir.trace.RankEvent.GroupJoin;
import dev.weir.trace.RankEvent.GroupLeave;
import dev.weir.trace.RankEvent.Resume;
import dev.weir.trace.RankEvent.Stall;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Applies one process's events to its state and its groups. */
final class ProcessTracker {
  /** The {@code source} of the traces that are made from Flight Recorder's dumps. */
  private static final String SNAPSHOT_SOURCE = "flight-recorder";

  /** Threads may end without another call, so only this many have a call unconfirmed. */
  private static final int MAX_UNCONFIRMED = 64;

  /** A thread's last call, which the backend may still reject. */
  private record Unconfirmed(
      @Nullable String thread, LoggedCall call, ProcessGroup group, CallPlacement placement) {}

  private final RankProcess process;
  private final JobRegistry jobs;
  private final CallInterner interner;
  private final Map<String, Member> members = new HashMap<>();
  private final List<Unconfirmed> unconfirmed = new ArrayList<>();
  private @Nullable Member latest;
  private @Nullable CollectiveFinding defect;
  private long calls;
  private long pathHash;

  ProcessTracker(String trace, JobRegistry jobs, CallInterner interner) {
    process = new RankProcess(trace);
    this.jobs = jobs;
    this.interner = interner;
  }

  RankProcess process() {
    return process;
  }

  /** Its last membership, which gives its world and rank. */
  @Nullable Member latest() {
    return latest;
  }

  /** The first event that breaks the format's rules, as a warning. */
  @Nullable CollectiveFinding defect() {
    return defect;
  }

  long calls() {
    return calls;
  }

  /** A number that is equal for processes that made the same operations at the same lines. */
  long pathHash() {
    return pathHash;
  }

  void accept(TraceEvent.Header header) {
    if (SNAPSHOT_SOURCE.equals(header.source())) {
      process.markSnapshot();
    }
  }

  void accept(RankEvent event, long line) {
    switch (event) {
      case CollectiveEnter enter -> enter(enter, line);
      case GroupJoin join -> join(join, line);
      case CollectivePeer peer -> resolve(peer);
      case CollectiveFail fail when fail.rejected() -> reject(fail.call(), line);
      case CollectiveFail fail -> process.waits().fail(fail.call(), isListener(fail.call()));
      case Stall stall -> process.waits().stall(stall);
      case Resume _ -> process.waits().resume();
      case GroupLeave leave -> leave(leave, line);
    }
    jobs.runDeferred();
  }

  private void join(GroupJoin event, long line) {
    Member earlier = members.get(event.group());
    boolean isRepeat =
        earlier != null
            && earlier.departure() == null
            && Objects.equals(earlier.group().world(), event.world())
            && earlier.group().ranks().equals(event.members());
    if (isRepeat) {
      return;
    }
    if (earlier != null && !earlier.isClosed()) {
      lose(earlier);
    }
    members.values().removeIf(member -> jobs.groupOf(member) == null);
    latest = jobs.join(process, event, line);
    members.put(event.group(), latest);
  }

  private void enter(CollectiveEnter event, long line) {
    process.waits().enter();
    confirm(each -> Objects.equals(each.thread, event.origin().thread()));
    Member member = members.get(event.group());
    ProcessGroup group = member == null ? null : jobs.groupOf(member);
    long last = process.log().lastNumber();
    if (member == null) {
      noteDefect(line, "is on a group that has no `group_join`");
      return;
    }
    if (event.call() <= last || (last > 0 && event.call() - last > CallLog.MAX_GAP)) {
      noteDefect(line, "has `call` %d after %d".formatted(event.call(), last));
      members.values().forEach(this::lose);
      return;
    }
    if (group == null) {
      noteDefect(line, "is on a group that all its ranks have left");
      return;
    }
    boolean isCollective = !event.kind().isPointToPoint() && event.kind() != Kind.CREATE_GROUP;
    if (!member.isLost() && member.departure() != null) {
      noteDefect(line, "is on a group that the rank has left");
      lose(member);
    } else if (!member.isLost() && isCollective && event.seq() <= group.lastSeq(member)) {
      noteDefect(line, "has `seq` %d after %d".formatted(event.seq(), group.lastSeq(member)));
      lose(member);
    }
    if (last == 0 && event.call() > 1) {
      process.markPartial();
    }
    log(event, line, member, group, isCollective ? event.seq() : 0);
  }

  private void log(CollectiveEnter event, long line, Member member, ProcessGroup group, long seq) {
    ExchangeSplits splits = null;
    boolean isEven = false;
    if (event.kind() == Kind.ALL_TO_ALL && ExchangeSplits.areAbsent(event)) {
      isEven = !process.isSnapshot();
    } else if (event.kind() == Kind.ALL_TO_ALL) {
      splits = ExchangeSplits.of(event, member.group().size(), process.isSnapshot());
      isEven = splits != null && splits.isEven();
    }
    var call =
        new LoggedCall(
            event.call(),
            line,
            seq,
            Objects.requireNonNullElse(event.peer(), LoggedCall.NO_PEER),
            member.group().label(),
            interner.describe(event, member, Signature.of(event, member, isEven)));
    process.log().add(call);
    count(call, 1);
    CallPlacement placement = group.enter(member, call, isEven ? null : splits);
    unconfirmed.add(new Unconfirmed(event.origin().thread(), call, group, placement));
    if (unconfirmed.size() > MAX_UNCONFIRMED) {
      unconfirmed.removeFirst().placement.confirm();
    }
  }

  private void count(LoggedCall call, int sign) {
    if (call.kind() != Kind.CREATE_GROUP) {
      calls += sign;
      pathHash += sign * (call.site().hashCode() * 31L + call.kind().name().hashCode());
    }
  }

  private void confirm(Predicate<Unconfirmed> condition) {
    for (Iterator<Unconfirmed> all = unconfirmed.iterator(); all.hasNext(); ) {
      Unconfirmed each = all.next();
      if (condition.test(each)) {
        all.remove();
        each.placement.confirm();
      }
    }
  }

  private boolean isListener(long call) {
    return unconfirmed.stream()
        .filter(each -> each.call.number() == call && each.call.kind() == Kind.RECEIVE)
        .anyMatch(each -> each.thread != null && !ProcessWaits.isMain(each.thread));
  }

  private void reject(long number, long line) {
    Unconfirmed rejected =
        unconfirmed.stream().filter(each -> each.call.number() == number).findAny().orElse(null);
    if (rejected != null && rejected.placement.retract()) {
      unconfirmed.remove(rejected);
      rejected.group.uncount(rejected.call);
      count(rejected.call, -1);
      process.log().erase(number);
    } else {
      noteDefect(line, "is rejected after a later call was entered");
      members.values().forEach(this::lose);
    }
  }

  private void resolve(CollectivePeer event) {
    confirm(each -> each.call.number() == event.call());
    if (process.log().isPending(event.call())) {
      LoggedCall call = process.log().get(event.call());
      Member member = process.member(call);
      ProcessGroup group = member == null ? null : jobs.groupOf(member);
      if (member != null && group != null) {
        group.resolve(member, call, event.peer());
      }
    }
  }

  private void leave(GroupLeave event, long line) {
    Member member = members.get(event.group());
    if (member == null) {
      return;
    }
    if (event.kind() == GroupLeave.Kind.LOST) {
      lose(member);
      return;
    }
    ProcessGroup group = jobs.groupOf(member);
    confirm(each -> each.group.equals(group));
    boolean isFirstDeparture = member.departure() == null;
    process.leave(member, event, line);
    if (group != null && isFirstDeparture) {
      jobs.depart(member, group);
    }
  }

  private void lose(Member member) {
    ProcessGroup group = jobs.groupOf(member);
    if (group != null) {
      confirm(each -> each.group.equals(group));
      member.lose();
      group.advance();
    }
  }

  private void noteDefect(long line, String cause) {
    if (defect == null) {
      defect =
          RankFindings.notMatched(
              process.trace(),
              line,
              "the call at trace line %d %s, so it and later calls may not have been matched"
                  .formatted(line, cause),
              "write the events as docs/reference/formats/trace.md describes");
    }
  }

  void end(TraceEnding ending) {
    confirm(_ -> true);
    process.end(
        switch (ending) {
          case WHOLE -> Status.ENDED;
          case KILLED -> Status.KILLED;
          case CUT -> Status.CUT;
          case SNAPSHOT -> Status.SNAPSHOT;
        });
    process.members().stream()
        .map(jobs::groupOf)
        .filter(Objects::nonNull)
        .forEach(ProcessGroup::advance);
    jobs.runDeferred();
  }
}
