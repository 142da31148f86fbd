package dev.weir.sanitizer.check;

import dev.weir.sanitizer.handle.CurrentEvent;
import dev.weir.sanitizer.handle.HandleRegistry;
import dev.weir.sanitizer.handle.Lifetimes;
import dev.weir.sanitizer.memory.ShadowMemory;
import dev.weir.sanitizer.memory.TrackedBuffer;
import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.ClockCompactor;
import dev.weir.sanitizer.order.EpochTable;
import dev.weir.sanitizer.order.HappensBefore;
import dev.weir.sanitizer.order.RecordedStreams;
import dev.weir.sanitizer.order.StreamOrder;
import dev.weir.trace.TraceEvent;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Checks the allocation and free of buffers, and leaves their use to {@link AccessChecks}. {@link
 * BufferReporter} and {@link ConflictReporter} turn what it detects into findings.
 */
final class BufferChecks {
  private final CompactionLimits limits;
  private final EpochTable epochTable;
  private final HappensBefore happensBefore;
  private final CurrentEvent currentEvent;
  private final Lifetimes lifetimes;
  private final StreamChecks streams;
  private final BufferReporter reporter;
  private final ConflictReporter conflictReporter;
  private final HandleRegistry<TrackedBuffer> buffers;
  private final ShadowMemory shadowMemory;
  private final PendingFrees pendingFrees;
  private final CapturedBuffers captured = new CapturedBuffers();
  private final InitializationChecks initialization;
  private final AccessChecks accesses;
  private boolean orderLost;
  private long recordedStreamCount;

  BufferChecks(CheckState state, StreamChecks streams, InitializationChecks initialization) {
    this.initialization = initialization;
    limits = state.limits();
    epochTable = state.epochTable();
    happensBefore = state.happensBefore();
    currentEvent = state.currentEvent();
    lifetimes = state.lifetimes();
    this.streams = streams;
    buffers = lifetimes.newBufferRegistry();
    reporter = new BufferReporter(state, buffers);
    conflictReporter = new ConflictReporter(state);
    shadowMemory = new ShadowMemory(epochTable, conflictReporter.limit());
    pendingFrees = new PendingFrees(epochTable, happensBefore);
    accesses =
        new AccessChecks(state, buffers, shadowMemory, pendingFrees, captured, conflictReporter);
  }

  void alloc(TraceEvent.Alloc alloc) {
    var buffer = new TrackedBuffer(alloc.buffer(), alloc.bytes(), alloc.stream(), currentEvent);
    if (alloc.stream() != null) {
      CausalPast position = happensBefore.position(streams.stream(alloc.stream(), "alloc"));
      buffer.allocationPast = streams.isApproximate() ? null : position;
    }
    TrackedBuffer displaced = lifetimes.create(buffers, buffer, alloc.model());
    captured.forget(alloc.buffer());
    if (displaced != null) {
      shadowMemory.abandon(displaced);
      initialization.stop(alloc.buffer());
    }
    if (alloc.address().isPresent()) {
      shadowMemory.place(buffer, alloc.address().getAsLong(), alloc.space(), alloc.device());
    }
  }

  void assignPool(TraceEvent.Pool pool) {
    describe(pool.buffer(), "pool", buffer -> shadowMemory.assignPool(buffer, pool.pool()));
  }

  void label(TraceEvent.Label label) {
    describe(label.buffer(), "label", buffer -> buffer.label = label.name());
  }

  void markUnseen(TraceEvent.UnseenAlloc unseen) {
    describe(unseen.buffer(), "alloc", buffer -> buffer.allocationUnseen = true);
  }

  void markUninitialized(String id) {
    describe(id, "alloc", initialization::start);
  }

  void capture(TraceEvent.Capture capture) {
    describe(
        capture.buffer(),
        "capture",
        buffer -> {
          buffer.retained |= capture.retained();
          captured.add(capture.graph(), buffer);
        });
  }

  /** Applies a fact about a live buffer. A fact about a freed one has no effect. */
  private void describe(String id, String action, Consumer<TrackedBuffer> fact) {
    TrackedBuffer buffer = buffers.live(id);
    if (buffer != null) {
      fact.accept(buffer);
    } else if (buffers.ended(id) == null) {
      reporter.neverAllocated(id, action);
    }
  }

  void destroyGraph(String graph) {
    captured.destroyGraph(graph);
  }

  /** Makes later races and early frees warnings, since a wait that orders them may be missing. */
  void loseOrder() {
    orderLost = true;
    accesses.loseOrder();
    initialization.loseOrder();
  }

  void free(TraceEvent.Free free) {
    StreamOrder stream = free.stream() == null ? null : streams.stream(free.stream(), "free");
    TrackedBuffer buffer = buffers.live(free.buffer());
    if (buffer == null) {
      TrackedBuffer freed = buffers.ended(free.buffer());
      if (freed == null) {
        reporter.neverAllocated(free.buffer(), "free");
      } else {
        reporter.doubleFree(freed);
      }
      return;
    }
    CausalPast awaited = buffer.recordedStreams == null ? null : buffer.recordedStreams.enqueued();
    // A recorded stream that was used long after its destruction has more work enqueued than its
    // state shows, so assume that the allocator waits for everything.
    // Nor can an unknown allocator be blamed for not waiting.
    boolean awaitsAll =
        free.deferred() || buffer.allocationUnseen || (awaited != null && streams.isApproximate());
    if (!awaitsAll) {
      CausalPast covered =
          stream == null ? new CausalPast(epochTable) : happensBefore.position(stream);
      if (awaited != null) {
        covered.join(awaited);
      }
      if (buffer.pool != null && stream != null && free.cached()) {
        pendingFrees.add(
            buffer.pool, stream, shadowMemory.latestUnorderedAccesses(buffer, covered));
      } else {
        conflictReporter.earlyFree(
            buffer, shadowMemory.unorderedAccesses(buffer, covered), free.cached() || orderLost);
      }
    }
    shadowMemory.free(buffer, awaitsAll, awaited);
    initialization.free(buffer);
    lifetimes.end(buffers, buffer, "free");
  }

  void reclaim(TraceEvent.Reclaim reclaim) {
    shadowMemory.reclaim(reclaim.address(), reclaim.bytes(), reclaim.space(), reclaim.device());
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
      reporter.neverAllocated(id, action);
    } else if (record) {
      if (buffer.recordedStreams == null) {
        buffer.recordedStreams = new RecordedStreams(epochTable);
      }
      recordedStreamCount += buffer.recordedStreams.add(stream) ? 1 : 0;
    } else if (buffer.recordedStreams != null) {
      buffer.recordedStreams.remove(stream);
    }
  }

  /** The checks of the accesses to these buffers. */
  AccessChecks accesses() {
    return accesses;
  }

  /** The live or recently freed buffer with this id. */
  @Nullable TrackedBuffer find(String id) {
    TrackedBuffer buffer = buffers.live(id);
    return buffer != null ? buffer : buffers.ended(id);
  }

  /** How many access records, recorded streams and frees a compaction could reduce. */
  long footprint() {
    return shadowMemory.size() + recordedStreamCount + pendingFrees.size();
  }

  long forgottenAccesses() {
    return shadowMemory.forgottenAccesses();
  }

  void addRoots(ClockCompactor compactor) {
    compactor.addEffort(buffers.allLive().size());
    pendingFrees.addRoots(compactor);
    for (TrackedBuffer buffer : buffers.allLive()) {
      if (buffer.allocationPast != null && buffer.allocationPast.isComplete()) {
        buffer.allocationPast = null;
      }
      if (buffer.allocationPast != null) {
        compactor.addRoot(buffer.allocationPast);
      }
      if (buffer.recordedStreams != null) {
        buffer.recordedStreams.addRoots(compactor);
      }
    }
  }

  void compact(ClockCompactor compactor) {
    recordedStreamCount = 0;
    pendingFrees.compact(compactor);
    shadowMemory.compact(compactor, buffers.allLive(), limits.mergeAbove(), limits.forgetAbove());
  }
}
