package dev.weir.sanitizer.check;

import dev.weir.sanitizer.finding.Phrases;
import dev.weir.sanitizer.handle.HandleRegistry;
import dev.weir.sanitizer.memory.CommandInfo;
import dev.weir.sanitizer.memory.Conflict;
import dev.weir.sanitizer.memory.ShadowMemory;
import dev.weir.sanitizer.memory.TrackedBuffer;
import dev.weir.sanitizer.order.CausalPast;
import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.stride.ByteSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Checks each access of a command or the host against its buffer's lifetime and bounds, and against
 * the earlier accesses. {@link BufferChecks} follows the buffers themselves.
 */
final class AccessChecks {
  private final CheckState state;
  private final HandleRegistry<TrackedBuffer> buffers;
  private final ShadowMemory shadowMemory;
  private final PendingFrees pendingFrees;
  private final CapturedBuffers captured;
  private final BufferReporter reporter;
  private final ConflictReporter conflictReporter;
  private boolean orderLost;

  AccessChecks(
      CheckState state,
      HandleRegistry<TrackedBuffer> buffers,
      ShadowMemory shadowMemory,
      PendingFrees pendingFrees,
      CapturedBuffers captured,
      ConflictReporter conflictReporter) {
    this.state = state;
    this.buffers = buffers;
    this.shadowMemory = shadowMemory;
    this.pendingFrees = pendingFrees;
    this.captured = captured;
    this.conflictReporter = conflictReporter;
    reporter = new BufferReporter(state, buffers);
  }

  /** Takes every later access as assumed. */
  void loseOrder() {
    orderLost = true;
  }

  /** Checks the accesses of a command, or those of the host if {@code command} is null. */
  void check(
      List<Access> accesses, boolean write, CausalPast after, @Nullable CommandInfo command) {
    if (accesses instanceof AccessList) {
      for (StridedAccess each : AccessList.compact(accesses)) {
        checkOne(each.span(), ByteSet.withGaps(each), write, after, command);
      }
    } else {
      for (int i = 0; i < accesses.size(); i++) {
        checkOne(accesses.get(i), null, write, after, command);
      }
    }
  }

  /** An access with gaps has its bytes in {@code strided}, and its span in {@code given}. */
  private void checkOne(
      Access given,
      @Nullable ByteSet strided,
      boolean write,
      CausalPast after,
      @Nullable CommandInfo command) {
    Access access =
        orderLost ? new Access(given.buffer(), given.offset(), given.bytes(), true) : given;
    TrackedBuffer buffer = buffers.live(access.buffer());
    if (buffer == null) {
      checkDeadBuffer(access, strided, write, after, command);
      return;
    }
    if (!buffer.accessed && command != null) {
      buffer.accessed = true;
      for (Conflict user : pendingFrees.takeEarlyFrees(buffer, after)) {
        conflictReporter.earlyFreeBeforeReuse(user);
      }
    }
    checkInBuffer(buffer, access, strided, write, after, command);
  }

  private void checkDeadBuffer(
      Access access,
      @Nullable ByteSet strided,
      boolean write,
      CausalPast after,
      @Nullable CommandInfo command) {
    StridedAccess shape = strided == null ? null : strided.source();
    TrackedBuffer buffer = command == null ? null : captured.find(access.buffer());
    if (buffer == null) {
      reporter.accessToDeadBuffer(buffers.ended(access.buffer()), access, shape, write);
    } else if (buffer.retained && buffer.lacksAddress()) {
      state.warnUnchecked(
          "replay",
          "a graph's use of %s after its free is not checked for races; give its `alloc` an `address`"
              .formatted(Phrases.brief(buffer.name())));
    } else if (buffer.retained) {
      // The graph has the memory for this one access. Between accesses the buffer stays freed, or
      // the thousands of temporaries that share a graph's few blocks would all be live aliases.
      shadowMemory.placeAgain(buffer);
      checkInBuffer(buffer, access, strided, write, after, command);
      shadowMemory.free(buffer, false, null);
    } else {
      reporter.replayOnFreedBuffer(buffer, access, shape, write);
    }
  }

  private void checkInBuffer(
      TrackedBuffer buffer,
      Access access,
      @Nullable ByteSet strided,
      boolean write,
      CausalPast after,
      @Nullable CommandInfo command) {
    StridedAccess shape = strided == null ? null : strided.source();
    long first = Math.min(access.offset(), buffer.bytes());
    long bytesToEnd = buffer.bytes() - first;
    if (access.offset() > buffer.bytes() || access.bytes() > bytesToEnd) {
      reporter.outOfBounds(buffer, access, shape, write);
    }
    long bytes =
        access.bytes() == Access.TO_END ? bytesToEnd : Math.min(access.bytes(), bytesToEnd);
    long last = first + bytes - 1;
    ByteSet inside = strided == null || bytes == 0 ? null : strided.clip(first, last);
    List<Conflict> conflicts =
        shadowMemory.access(buffer, first, last, inside, write, access.assumed(), after, command);
    boolean raced =
        !conflicts.isEmpty()
            && conflictReporter.races(buffer, conflicts, shape, write, access.assumed());
    Conflict undecided = shadowMemory.undecided();
    if (undecided != null) {
      conflictReporter.undecided(buffer, undecided, write);
    }
    if (buffer.allocationPast != null && !raced && !after.contains(buffer.allocationPast)) {
      reporter.useBeforeAlloc(buffer, access, shape, write);
    }
  }
}
