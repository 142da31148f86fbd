package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.order.ClockCompactor.Timestamp;
import dev.weir.trace.StridedAccess;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An earlier access that should happen before the current access or free, and does not.
 *
 * @param shape the earlier access, if it has gaps
 * @param timestamp that of the earlier command, valid until the next compaction
 * @param through the buffer through which the earlier access was made
 * @param range the overlapping bytes, as offsets in the current access's buffer
 */
public record Conflict(
    Call earlier,
    @Nullable StridedAccess shape,
    Timestamp timestamp,
    boolean wrote,
    boolean assumed,
    TrackedBuffer through,
    Finding.Range range) {
  /** Whether the two conflicts would always be reported as the same finding. */
  public boolean isEquivalentTo(Conflict other) {
    return assumed == other.assumed
        && through == other.through
        && Objects.equals(earlier.name(), other.earlier.name())
        && earlier.site().equals(other.earlier.site());
  }

  static Conflict with(AccessRecord record, int tree, long first, long last) {
    StridedAccess shape = record.strided == null ? null : record.strided.source();
    return with(record.command, shape, record.slot, record.epoch, record.buffer, tree, first, last);
  }

  static Conflict with(
      CommandInfo command,
      @Nullable StridedAccess shape,
      int slot,
      long epoch,
      TrackedBuffer through,
      int tree,
      long first,
      long last) {
    boolean wrote = AccessHistory.writes(tree);
    return new Conflict(
        command.call(wrote ? "write" : "read"),
        shape,
        new Timestamp(slot, epoch),
        wrote,
        AccessHistory.isAssumed(tree),
        through,
        new Finding.Range(first, last - first + 1));
  }
}
