package dev.weir.sanitizer.collective.match;

import dev.weir.sanitizer.collective.mismatch.Mismatch;
import dev.weir.sanitizer.collective.rank.CallLog;
import dev.weir.sanitizer.collective.rank.CallQueue;
import dev.weir.sanitizer.collective.rank.LoggedCall;
import dev.weir.sanitizer.collective.rank.Member;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.rank.Roster;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Calls that pair up in order: a group's collectives, or the sends and receives of one channel. The
 * calls at one place in the sequence are a <em>slot</em>.
 *
 * <p>A slot is compared when every rank has either entered it or can add no more, so the result
 * does not depend on whose events come first. It is retired when every rank's call can start too,
 * which on a device may be later. What is left unretired is all that a deadlock can be made of.
 */
public abstract class CallSequence {
  /**
   * A slot is retired anyway when this many later ones have been compared. A host cannot run so far
   * ahead of a blocked device, whose queue of launches is shorter, so the slot did complete.
   */
  private static final int MAX_UNRETIRED = 2048;

  private static final long NONE = Long.MAX_VALUE;

  final Roster roster;
  final JobContext context;
  private final List<Integer> ranks;
  private final @Nullable CallQueue[] queues;
  private final Map<Long, Mismatch> mayHang = new HashMap<>();
  private long lastCompared;
  private boolean looksAhead;
  private long retiring = NONE;
  private boolean awaitsRetirement;

  // Each scan over the queues goes on from where it stopped, so a slot costs one pass in all.
  private int readyQueues;
  private int startedQueues;

  CallSequence(Roster roster, List<Integer> ranks, JobContext context) {
    this.roster = roster;
    this.ranks = ranks;
    this.context = context;
    queues = new CallQueue[ranks.size()];
  }

  /** Compares a slot's calls, and changes nothing. */
  abstract @Nullable Mismatch compare(long seq, List<Participant> calls);

  /** Records the result of {@link #compare}, and returns the mismatch as it is reported. */
  abstract @Nullable Mismatch settle(
      long seq, List<Participant> calls, @Nullable Mismatch mismatch);

  /** How many later calls of each rank are needed to explain a mismatch. */
  abstract int lookahead();

  /** The reported mismatch since which a slot's calls are no longer paired as was meant. */
  abstract @Nullable Mismatch outOfStepAt(long seq);

  /** Whether nothing can be said of a slot, since its calls may not belong together. */
  public abstract boolean isUnpaired(long seq);

  /** Called when no call is pending any more. */
  void onDrained() {}

  /** Whether a slot must be kept although its calls are unpaired. */
  boolean keepsUnpaired() {
    return false;
  }

  /** The group's roster. */
  public Roster roster() {
    return roster;
  }

  /** The ranks that take part in each slot. */
  public List<Integer> ranks() {
    return ranks;
  }

  /** The place of the last call that the rank at this index has entered. */
  public long lastSeq(int index) {
    CallQueue queue = queues[index];
    return queue == null ? 0 : queue.lastSeq();
  }

  /** The place of the last call that any rank has entered. */
  public long lastSeq() {
    return queues().mapToLong(CallQueue::lastSeq).max().orElse(0);
  }

  long lastCompared() {
    return lastCompared;
  }

  Stream<CallQueue> queues() {
    return Arrays.stream(queues).filter(Objects::nonNull);
  }

  CallQueue queue(int index, Member member, long lastSeq) {
    CallQueue queue = queues[index];
    if (queue == null) {
      queue = new CallQueue(member, lastSeq);
      queues[index] = queue;
    }
    return queue;
  }

  /** The reported mismatch that may keep a compared slot from completing. */
  @Nullable Mismatch mismatchAt(long seq) {
    Mismatch own = mayHang.get(seq);
    return own != null ? own : outOfStepAt(seq);
  }

  /** The calls of the oldest slot, if all its ranks have entered it and some cannot start it. */
  public List<Participant> blockedSlot() {
    boolean isEntered = IntStream.range(0, queues.length).noneMatch(this::hasNotEnteredRetiring);
    return retiring == NONE || !isEntered ? List.of() : slot(retiring, CallQueue::nextToRetire);
  }

  /** A member's pending call in this sequence. */
  public Participant participant(Member member, LoggedCall call) {
    int index =
        call.kind().isPointToPoint()
            ? call.kind() == Kind.SEND ? 0 : 1
            : roster.group().indexOf(member.rank());
    return new Participant(member, call, call.kind() == Kind.CREATE_GROUP ? null : queues[index]);
  }

  /** Advances, without the other ranks if this queue is too far ahead of them. */
  void advancePast(CallQueue queue) {
    advance();
    while (queue.comparable() > context.maxSkew()) {
      compareNext(false);
    }
  }

  /** Compares and retires all that can be. */
  void advance() {
    do {
      while (readyQueues < queues.length && isReady(readyQueues)) {
        readyQueues++;
      }
    } while (readyQueues == queues.length && compareNext(!looksAhead && lookahead() > 0));
    retireStarted();
  }

  private boolean isReady(int index) {
    CallQueue queue = queues[index];
    if (queue != null && queue.comparable() > (looksAhead ? lookahead() : 0)) {
      return true;
    }
    Member member = roster.member(ranks.get(index));
    return roster.isSealed() || (member != null && member.isClosed());
  }

  /** Compares the next slot, or starts to wait for its later calls. False if there is no slot. */
  private boolean compareNext(boolean mayLookAhead) {
    long seq = firstSeq(CallQueue::nextToCompare);
    readyQueues = 0;
    if (seq == NONE) {
      return false;
    }
    List<Participant> calls = slot(seq, CallQueue::nextToCompare);
    Mismatch mismatch = compare(seq, calls);
    looksAhead = mismatch != null && mayLookAhead;
    if (!looksAhead) {
      Mismatch reported = settle(seq, calls, mismatch);
      if (reported != null && mismatch != null && mismatch.effect() != Mismatch.Effect.COMPLETES) {
        mayHang.put(seq, reported);
      }
      calls.forEach(each -> Objects.requireNonNull(each.queue()).markCompared());
      if (seq <= lastCompared) {
        calls.forEach(each -> context.noteLateCall(each.member()));
      }
      lastCompared = Math.max(lastCompared, seq);
      retiring = retiring == NONE ? seq : retiring;
      retireStarted();
    }
    return true;
  }

  private long firstSeq(Function<CallQueue, @Nullable LoggedCall> next) {
    long seq = NONE;
    for (CallQueue queue : queues) {
      LoggedCall call = queue == null ? null : next.apply(queue);
      seq = call == null ? seq : Math.min(seq, call.seq());
    }
    return seq;
  }

  private List<Participant> slot(long seq, Function<CallQueue, @Nullable LoggedCall> next) {
    var calls = new ArrayList<Participant>();
    for (CallQueue queue : queues) {
      LoggedCall call = queue == null ? null : next.apply(queue);
      if (queue != null && call != null && call.seq() == seq) {
        calls.add(Participant.of(queue, call));
      }
    }
    return calls;
  }

  private void retireStarted() {
    while (retiring != NONE && (lastCompared - retiring >= MAX_UNRETIRED || hasStarted())) {
      for (Participant each : slot(retiring, CallQueue::nextToRetire)) {
        Objects.requireNonNull(each.queue()).retire();
      }
      mayHang.remove(retiring);
      retiring = firstSeq(CallQueue::nextToRetire);
      startedQueues = 0;
      awaitsRetirement = false;
      if (retiring == NONE && queues().allMatch(CallQueue::isEmpty)) {
        onDrained();
      }
    }
  }

  /**
   * Whether every rank's call in the oldest slot can start, and nothing keeps it from completing.
   */
  private boolean hasStarted() {
    if (isUnpaired(retiring)) {
      return !keepsUnpaired();
    }
    if (awaitsRetirement || mismatchAt(retiring) != null) {
      return false;
    }
    for (; startedQueues < queues.length; startedQueues++) {
      CallQueue queue = queues[startedQueues];
      LoggedCall call = queue == null ? null : queue.nextToRetire();
      if (queue == null || call == null || call.seq() != retiring) {
        if (hasNotEnteredRetiring(startedQueues)) {
          return false;
        }
      } else if (awaitsEarlierCall(queue.member().process().log(), call)) {
        return false;
      }
    }
    return true;
  }

  private boolean hasNotEnteredRetiring(int index) {
    return lastSeq(index) < retiring && !roster.isUnknown(ranks.get(index));
  }

  private boolean awaitsEarlierCall(CallLog log, LoggedCall call) {
    for (long distance : call.description().afterDistances()) {
      if (log.isPending(call.number() - distance)) {
        awaitsRetirement = true;
        long blocked = retiring;
        log.onRetirement(call.number() - distance, () -> context.runLater(() -> wake(blocked)));
        return true;
      }
    }
    return false;
  }

  private void wake(long blocked) {
    if (retiring == blocked) {
      awaitsRetirement = false;
      retireStarted();
    }
  }
}
