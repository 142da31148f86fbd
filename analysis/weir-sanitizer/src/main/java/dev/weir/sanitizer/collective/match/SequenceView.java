package dev.weir.sanitizer.collective.match;

import dev.weir.sanitizer.collective.mismatch.Mismatch;
import dev.weir.sanitizer.collective.rank.CallQueue;
import dev.weir.sanitizer.collective.rank.LoggedCall;
import dev.weir.sanitizer.collective.rank.Participant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A sequence's pending calls by slot, as they are now. It is valid until the next event. */
public final class SequenceView {
  private final CallSequence sequence;
  private final NavigableMap<Long, List<Participant>> slots = new TreeMap<>();
  private final NavigableMap<Long, Mismatch> uncompared = new TreeMap<>();
  private boolean isIndexed;

  /** Views a sequence. It is read only when it is first needed. */
  public SequenceView(CallSequence sequence) {
    this.sequence = sequence;
  }

  /** The pending calls, by their place and then in the order of the sequence's ranks. */
  public NavigableMap<Long, List<Participant>> slots() {
    if (!isIndexed) {
      isIndexed = true;
      sequence.queues().forEach(this::index);
      compareEarly();
    }
    return slots;
  }

  private void index(CallQueue queue) {
    for (LoggedCall call : queue.pending()) {
      slots.computeIfAbsent(call.seq(), _ -> new ArrayList<>()).add(Participant.of(queue, call));
    }
  }

  /** Ranks that hang never send the later calls that the sequence itself waits for. */
  private void compareEarly() {
    for (Map.Entry<Long, List<Participant>> slot :
        slots.tailMap(sequence.lastCompared(), false).entrySet()) {
      Mismatch mismatch = sequence.compare(slot.getKey(), slot.getValue());
      if (mismatch != null && mismatch.effect() != Mismatch.Effect.COMPLETES) {
        uncompared.put(slot.getKey(), mismatch);
        if (mismatch.effect() == Mismatch.Effect.OUT_OF_STEP) {
          return;
        }
      }
    }
  }

  /** The pending calls of one slot. */
  public List<Participant> slot(long seq) {
    return slots().getOrDefault(seq, List.of());
  }

  /** Whether nothing can be said of a slot, since its calls may not belong together. */
  public boolean isUnpaired(long seq) {
    if (sequence.isUnpaired(seq)) {
      return true;
    }
    Mismatch early = sequence.mismatchAt(seq) == null ? earlyMismatchAt(seq) : null;
    return early != null && sequence.ledger.mismatches().isSuppressed(early);
  }

  /** The mismatch that may keep a slot from completing. Test {@link #isUnpaired} first. */
  public @Nullable Mismatch mismatchAt(long seq) {
    Mismatch reported = sequence.mismatchAt(seq);
    return reported != null ? reported : earlyMismatchAt(seq);
  }

  private @Nullable Mismatch earlyMismatchAt(long seq) {
    var _ = slots();
    Map.Entry<Long, Mismatch> last = uncompared.floorEntry(seq);
    return last != null
            && (last.getKey() == seq || last.getValue().effect() == Mismatch.Effect.OUT_OF_STEP)
        ? last.getValue()
        : null;
  }
}
