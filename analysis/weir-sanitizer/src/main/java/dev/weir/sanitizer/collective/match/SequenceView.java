package dev.weir.sanitizer.collective.match;

import dev.weir.sanitizer.collective.mismatch.Mismatch;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.rank.QueueIndex;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A sequence's pending calls by slot, as they are now. It is valid until the next event. */
public final class SequenceView {
  private final CallSequence sequence;
  private final NavigableMap<Long, Mismatch> uncompared = new TreeMap<>();
  private @Nullable List<QueueIndex> indexes;
  private boolean hasComparedEarly;

  /** Views a sequence. It is read only when it is first needed. */
  public SequenceView(CallSequence sequence) {
    this.sequence = sequence;
  }

  private List<QueueIndex> indexes() {
    if (indexes == null) {
      indexes = sequence.queues().map(QueueIndex::new).toList();
    }
    return indexes;
  }

  /** The pending calls of one slot, in the order of the sequence's ranks. */
  public List<Participant> slot(long seq) {
    return indexes().stream().map(index -> index.at(seq)).filter(Objects::nonNull).toList();
  }

  /** The place of the first pending call after a place, or {@link Long#MAX_VALUE}. */
  public long after(long seq) {
    return indexes().stream().mapToLong(index -> index.after(seq)).min().orElse(Long.MAX_VALUE);
  }

  /** The place of the last pending call before a place, or 0. */
  public long before(long seq) {
    return indexes().stream().mapToLong(index -> index.before(seq)).max().orElse(0);
  }

  /** Ranks that hang never send the later calls that the sequence itself waits for. */
  private void compareEarly() {
    for (long seq = after(sequence.lastCompared()); seq != Long.MAX_VALUE; seq = after(seq)) {
      Mismatch mismatch = sequence.compare(seq, slot(seq));
      if (mismatch != null && mismatch.effect() != Mismatch.Effect.COMPLETES) {
        uncompared.put(seq, mismatch);
        if (mismatch.effect() == Mismatch.Effect.OUT_OF_STEP) {
          return;
        }
      }
    }
  }

  /** Whether nothing can be said of a slot, since its calls may not belong together. */
  public boolean isUnpaired(long seq) {
    if (sequence.isUnpaired(seq)) {
      return true;
    }
    Mismatch early = sequence.mismatchAt(seq) == null ? earlyMismatchAt(seq) : null;
    return early != null && sequence.context.mismatches().isSuppressed(early);
  }

  /** The mismatch that may keep a slot from completing. Test {@link #isUnpaired} first. */
  public @Nullable Mismatch mismatchAt(long seq) {
    Mismatch reported = sequence.mismatchAt(seq);
    return reported != null ? reported : earlyMismatchAt(seq);
  }

  private @Nullable Mismatch earlyMismatchAt(long seq) {
    if (!hasComparedEarly) {
      hasComparedEarly = true;
      compareEarly();
    }
    Map.Entry<Long, Mismatch> last = uncompared.floorEntry(seq);
    return last != null
            && (last.getKey() == seq || last.getValue().effect() == Mismatch.Effect.OUT_OF_STEP)
        ? last.getValue()
        : null;
  }
}
