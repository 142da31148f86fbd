package dev.weir.sanitizer.collective.rank;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One member's pending calls in one sequence, oldest first: those that have been compared, and then
 * those that have not. They are linked through the process's {@link CallLog}.
 *
 * <p>The last call is <em>tentative</em> while the backend may still reject it, and is not compared
 * until it is confirmed.
 */
public final class CallQueue {
  private final Member member;
  private final CallLog log;
  private long oldest;
  private long firstUncompared;
  private long last;
  private long beforeLast;
  private int compared;
  private int uncompared;
  private boolean isTentative;
  private long lastSeq;
  private long seqBeforeLast;

  /** Starts a queue whose trace knows nothing of the calls up to {@code lastSeq}. */
  public CallQueue(Member member, long lastSeq) {
    this.member = member;
    this.lastSeq = lastSeq;
    log = member.process().log();
  }

  /** Whose calls these are. */
  public Member member() {
    return member;
  }

  /** The place of the last call that the member has entered. */
  public long lastSeq() {
    return lastSeq;
  }

  /** Appends a logged call, as tentative. */
  public void add(long number) {
    if (isEmpty()) {
      oldest = number;
    } else {
      log.link(last, number);
    }
    if (uncompared++ == 0) {
      firstUncompared = number;
    }
    beforeLast = last;
    last = number;
    seqBeforeLast = lastSeq;
    lastSeq = log.seq(number);
    isTentative = true;
  }

  /** Whether this is the last call, and is still tentative. */
  public boolean isTentative(long number) {
    return isTentative && last == number;
  }

  /** Notes that the backend has accepted the last call. */
  public void confirm() {
    isTentative = false;
  }

  /** Removes the tentative call. */
  public void retract() {
    uncompared--;
    last = beforeLast;
    lastSeq = seqBeforeLast;
    isTentative = false;
  }

  /** Whether no call is pending. */
  public boolean isEmpty() {
    return compared + uncompared == 0;
  }

  /** How many confirmed calls are waiting to be compared. */
  public int comparable() {
    return uncompared - (isTentative ? 1 : 0);
  }

  /** The first confirmed call that is waiting to be compared. */
  public @Nullable LoggedCall nextToCompare() {
    return comparable() == 0 ? null : log.get(firstUncompared);
  }

  /** Moves past {@link #nextToCompare}. */
  public void markCompared() {
    compared++;
    if (--uncompared > 0) {
      firstUncompared = log.next(firstUncompared);
    }
  }

  /** The oldest call, if it has been compared. */
  public @Nullable LoggedCall nextToRetire() {
    return compared == 0 ? null : log.get(oldest);
  }

  /** Retires {@link #nextToRetire}. */
  public void retire() {
    long number = oldest;
    compared--;
    if (!isEmpty()) {
      oldest = log.next(number);
    }
    log.retire(number);
  }

  /** The numbers of all the pending calls. */
  long[] pending() {
    long[] numbers = new long[compared + uncompared];
    for (int at = 0; at < numbers.length; at++) {
      numbers[at] = at == 0 ? oldest : log.next(numbers[at - 1]);
    }
    return numbers;
  }

  /** A pending call and those after it, up to {@code limit} in all. */
  public List<LoggedCall> startingAt(long number, int limit) {
    var calls = new ArrayList<LoggedCall>();
    for (long at = number; calls.size() < limit; at = log.next(at)) {
      calls.add(log.get(at));
      if (at == last) {
        break;
      }
    }
    return calls;
  }
}
