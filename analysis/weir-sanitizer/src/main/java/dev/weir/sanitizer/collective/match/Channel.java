package dev.weir.sanitizer.collective.match;

import dev.weir.sanitizer.collective.mismatch.MessageComparer;
import dev.weir.sanitizer.collective.mismatch.Mismatch;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.rank.RankProcess;
import dev.weir.sanitizer.collective.rank.Roster;
import dev.weir.sanitizer.finding.SourcePair;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The sends and receives from one rank to another with one tag, which pair in order. */
public final class Channel extends CallSequence {
  /** The index of the sender among {@link #ranks}. */
  public static final int SENDER = 0;

  /** The index of the receiver among {@link #ranks}. */
  public static final int RECEIVER = 1;

  private final Consumer<Channel> onIdle;

  /** Receives that raced with one from any source, so that their places may be swapped. */
  private final Set<Long> unordered = new HashSet<>();

  /** A skipped send shifts all later pairs, so only one error of a channel is reported. */
  private @Nullable Mismatch firstError;

  Channel(
      Roster roster, int source, int destination, JobContext context, Consumer<Channel> onIdle) {
    super(roster, List.of(source, destination), context);
    this.onIdle = onIdle;
  }

  void markUnordered(long receive) {
    unordered.add(receive);
  }

  private boolean isComparable(long seq, List<Participant> calls) {
    return calls.size() == 2
        && !isUnpaired(seq)
        && !unordered.contains(calls.getLast().call().number());
  }

  @Override
  @Nullable Mismatch compare(long seq, List<Participant> calls) {
    return isComparable(seq, calls)
        ? MessageComparer.compare(calls.get(SENDER), calls.get(RECEIVER))
        : null;
  }

  @Override
  @Nullable Mismatch settle(long seq, List<Participant> calls, @Nullable Mismatch mismatch) {
    boolean isCompared = isComparable(seq, calls);
    if (calls.getLast().call().kind() == Kind.RECEIVE) {
      unordered.remove(calls.getLast().call().number());
    }
    if (mismatch != null && firstError != null && !hasSameLines(mismatch, firstError)) {
      return firstError;
    }
    context.countMatched(isCompared ? 2 : 0);
    if (mismatch == null) {
      return null;
    }
    Mismatch reported = context.mismatches().add(mismatch);
    if (firstError == null && mismatch.effect() != Mismatch.Effect.COMPLETES) {
      firstError = reported;
    }
    return reported;
  }

  private static boolean hasSameLines(Mismatch one, Mismatch other) {
    return SourcePair.of(one.finding().finding()).equals(SourcePair.of(other.finding().finding()));
  }

  @Override
  int lookahead() {
    return 0;
  }

  @Override
  @Nullable Mismatch outOfStepAt(long seq) {
    return seq > Math.min(lastSeq(SENDER), lastSeq(RECEIVER)) ? firstError : null;
  }

  /** A trace that starts late does not say how many messages came before. */
  @Override
  public boolean isUnpaired(long seq) {
    return hasEnd(RankProcess::isPartial);
  }

  /** A snapshot says which calls are incomplete, and those can still be paired. */
  @Override
  boolean keepsUnpaired() {
    return hasEnd(RankProcess::isSnapshot);
  }

  private boolean hasEnd(Predicate<RankProcess> condition) {
    for (int rank : ranks()) {
      RankProcess process = roster.process(rank);
      if (process != null && condition.test(process)) {
        return true;
      }
    }
    return false;
  }

  @Override
  void onDrained() {
    if (firstError == null && lastSeq(SENDER) == lastSeq(RECEIVER)) {
      onIdle.accept(this);
    }
  }
}
