package dev.weir.sanitizer.check;

import dev.weir.sanitizer.handle.CurrentEvent;
import dev.weir.sanitizer.handle.Handles;
import dev.weir.sanitizer.handle.Lifetimes;
import dev.weir.sanitizer.memory.CommandInfo;
import dev.weir.sanitizer.memory.Conflict;
import dev.weir.sanitizer.memory.ConflictLimit;
import dev.weir.sanitizer.memory.ShadowMemory;
import dev.weir.sanitizer.memory.TrackedBuffer;
import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.ClockCompactor;
import dev.weir.sanitizer.order.EpochTable;
import dev.weir.sanitizer.order.HappensBefore;
import dev.weir.sanitizer.order.RecordedStreams;
import dev.weir.sanitizer.order.StreamOrder;
import dev.weir.trace.Access;
import dev.weir.trace.TraceEvent;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Applies the rules on allocating, touching and freeing buffers. {@link BufferFaults} words them.
 */
final class BufferChecks {
  private final CheckState context;
  private final CompactionLimits budget;
  private final EpochTable timeline;
  private final HappensBefore order;
  private final CurrentEvent cursor;
  private final Lifetimes lifetimes;
  private final StreamChecks streams;
  private final BufferFaults faults;
  private final Handles<TrackedBuffer> buffers;
  private final ConflictLimit conflictLimit;
  private final ShadowMemory memory;
  private boolean warnedOfLimit;
  private long recordings;

  BufferChecks(CheckState context, StreamChecks streams) {
    this.context = context;
    budget = context.budget();
    timeline = context.timeline();
    order = context.order();
    cursor = context.cursor();
    lifetimes = context.lifetimes();
    this.streams = streams;
    buffers = lifetimes.newBufferTable();
    faults = new BufferFaults(context, buffers);
    conflictLimit = new ConflictLimit(faults::isSuppressed);
    memory = new ShadowMemory(timeline, conflictLimit);
  }

  void alloc(TraceEvent.Alloc alloc) {
    var buffer = new TrackedBuffer(alloc.buffer(), alloc.bytes(), alloc.stream(), cursor);
    if (alloc.stream() != null) {
      CausalPast position = order.position(streams.stream(alloc.stream(), "alloc"));
      buffer.ready = streams.isApproximate() ? null : position;
    }
    TrackedBuffer displaced = lifetimes.create(buffers, buffer, alloc.model());
    if (displaced != null) {
      memory.abandon(displaced);
    }
    if (alloc.address().isPresent()) {
      memory.place(buffer, alloc.address().getAsLong(), alloc.space(), alloc.device());
    }
  }

  void free(TraceEvent.Free free) {
    StreamOrder stream = free.stream() == null ? null : streams.stream(free.stream(), "free");
    TrackedBuffer buffer = buffers.live(free.buffer());
    if (buffer == null) {
      TrackedBuffer freed = buffers.ended(free.buffer());
      if (freed == null) {
        faults.neverAllocated(free.buffer(), "free");
      } else {
        faults.doubleFree(freed);
      }
      return;
    }
    CausalPast awaited = buffer.recorded == null ? null : buffer.recorded.given();
    // A recorded stream that was used long after its destruction has been given more than it shows.
    boolean awaitsAll = free.deferred() || (awaited != null && streams.isApproximate());
    if (!awaitsAll) {
      CausalPast covered = stream == null ? new CausalPast(timeline) : order.position(stream);
      if (awaited != null) {
        covered.include(awaited);
      }
      faults.earlyFree(buffer, memory.uncovered(buffer, covered), free.cached());
      warnIfLimitExhausted();
    }
    memory.free(buffer, awaitsAll, awaited);
    lifetimes.end(buffers, buffer, "free");
  }

  void reclaim(TraceEvent.Reclaim reclaim) {
    memory.reclaim(reclaim.address(), reclaim.bytes(), reclaim.space(), reclaim.device());
  }

  /** Handles {@code record_stream}, or with {@code record} false, {@code erase_stream}. */
  void recordStream(String id, String streamId, boolean record) {
    if (buffers.ended(id) != null) {
      return;
    }
    String action = record ? "record" : "erase";
    StreamOrder stream = streams.stream(streamId, action);
    TrackedBuffer buffer = buffers.live(id);
    if (buffer == null) {
      faults.neverAllocated(id, action);
    } else if (record) {
      if (buffer.recorded == null) {
        buffer.recorded = new RecordedStreams(timeline);
      }
      recordings += buffer.recorded.add(stream) ? 1 : 0;
    } else if (buffer.recorded != null) {
      buffer.recorded.remove(stream);
    }
  }

  /** Checks the accesses of a command, or with none, of the host. */
  void access(
      List<Access> accesses, boolean write, CausalPast after, @Nullable CommandInfo command) {
    for (int i = 0; i < accesses.size(); i++) {
      access(accesses.get(i), write, after, command);
    }
  }

  private void access(
      Access access, boolean write, CausalPast after, @Nullable CommandInfo command) {
    TrackedBuffer buffer = buffers.live(access.buffer());
    if (buffer == null) {
      faults.deadAccess(buffers.ended(access.buffer()), access, write);
      return;
    }
    long first = Math.min(access.offset(), buffer.bytes());
    long room = buffer.bytes() - first;
    if (access.offset() > buffer.bytes() || access.bytes() > room) {
      faults.outOfBounds(buffer, access, write);
    }
    long bytes = access.bytes() == Access.TO_END ? room : Math.min(access.bytes(), room);
    List<Conflict> conflicts =
        memory.access(buffer, first, first + bytes - 1, write, access.assumed(), after, command);
    boolean raced =
        !conflicts.isEmpty() && faults.races(buffer, conflicts, write, access.assumed());
    if (!conflicts.isEmpty()) {
      warnIfLimitExhausted();
    }
    if (buffer.ready != null && !raced && !after.covers(buffer.ready)) {
      faults.useBeforeAlloc(buffer, access, write);
    }
  }

  private void warnIfLimitExhausted() {
    if (conflictLimit.wasExhausted() && !warnedOfLimit) {
      warnedOfLimit = true;
      context.warnUnchecked(
          "suppressed",
          "line %s has more than %s suppressed conflicts, which from here on may hide others; fix that race instead of suppressing it"
              .formatted(cursor.line(), ConflictLimit.MOST_SUPPRESSED));
    }
  }

  /** The buffer of this id, living or lately freed. */
  @Nullable TrackedBuffer find(String id) {
    TrackedBuffer buffer = buffers.live(id);
    return buffer != null ? buffer : buffers.ended(id);
  }

  /** How much is kept here that a census could shrink. */
  long load() {
    return memory.size() + recordings;
  }

  long forgottenAccesses() {
    return memory.forgotten();
  }

  void addTo(ClockCompactor census) {
    census.charge(buffers.allLive().size());
    for (TrackedBuffer buffer : buffers.allLive()) {
      if (buffer.ready != null && buffer.ready.isComplete()) {
        buffer.ready = null;
      }
      if (buffer.ready != null) {
        census.add(buffer.ready);
      }
      if (buffer.recorded != null) {
        buffer.recorded.addTo(census);
      }
    }
  }

  void compact(ClockCompactor census) {
    recordings = 0;
    memory.compact(census, buffers.allLive(), budget.foldAbove(), budget.forgetAbove());
  }
}
