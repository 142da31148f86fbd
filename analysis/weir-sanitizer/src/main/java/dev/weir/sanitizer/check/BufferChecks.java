package dev.weir.sanitizer.check;

import dev.weir.sanitizer.finding.Phrases;
import dev.weir.sanitizer.handle.CurrentEvent;
import dev.weir.sanitizer.handle.HandleRegistry;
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
import dev.weir.trace.AccessList;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.stride.ByteSet;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Checks the allocation, use and free of buffers. {@link BufferReporter} and {@link
 * ConflictReporter} turn what it detects into findings.
 */
final class BufferChecks {
  private final CheckState state;
  private final CompactionLimits limits;
  private final EpochTable epochTable;
  private final HappensBefore happensBefore;
  private final CurrentEvent currentEvent;
  private final Lifetimes lifetimes;
  private final StreamChecks streams;
  private final BufferReporter reporter;
  private final ConflictReporter conflictReporter;
  private final HandleRegistry<TrackedBuffer> buffers;
  private final ConflictLimit conflictLimit;
  private final ShadowMemory shadowMemory;
  private final PendingFrees pendingFrees;
  private final CapturedBuffers captured = new CapturedBuffers();
  private final InitializationChecks initialization;
  private boolean orderLost;
  private boolean warnedOfLimit;
  private long recordedStreamCount;

  BufferChecks(CheckState state, StreamChecks streams, InitializationChecks initialization) {
    this.state = state;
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
    conflictLimit = new ConflictLimit(conflictReporter::isSuppressed);
    shadowMemory = new ShadowMemory(epochTable, conflictLimit);
    pendingFrees = new PendingFrees(epochTable, happensBefore);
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
        warnIfLimitExhausted();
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

  /** Checks the accesses of a command, or those of the host if {@code command} is null. */
  void access(
      List<Access> accesses, boolean write, CausalPast after, @Nullable CommandInfo command) {
    if (accesses instanceof AccessList) {
      for (StridedAccess each : AccessList.compact(accesses)) {
        access(each.span(), ByteSet.withGaps(each), write, after, command);
      }
    } else {
      for (int i = 0; i < accesses.size(); i++) {
        access(accesses.get(i), null, write, after, command);
      }
    }
  }

  /** An access with gaps has its bytes in {@code strided}, and its span in {@code given}. */
  private void access(
      Access given,
      @Nullable ByteSet strided,
      boolean write,
      CausalPast after,
      @Nullable CommandInfo command) {
    Access access =
        orderLost ? new Access(given.buffer(), given.offset(), given.bytes(), true) : given;
    TrackedBuffer buffer = buffers.live(access.buffer());
    if (buffer == null) {
      accessDeadBuffer(access, strided, write, after, command);
      return;
    }
    if (!buffer.accessed && command != null) {
      buffer.accessed = true;
      for (Conflict user : pendingFrees.takeEarlyFrees(buffer, after)) {
        conflictReporter.earlyFreeBeforeReuse(user);
      }
    }
    access(buffer, access, strided, write, after, command);
  }

  private void accessDeadBuffer(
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
      access(buffer, access, strided, write, after, command);
      shadowMemory.free(buffer, false, null);
    } else {
      reporter.replayOnFreedBuffer(buffer, access, shape, write);
    }
  }

  private void access(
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
    if (!conflicts.isEmpty()) {
      warnIfLimitExhausted();
    }
    Conflict undecided = shadowMemory.undecided();
    if (undecided != null) {
      conflictReporter.undecided(buffer, undecided, write);
    }
    if (buffer.allocationPast != null && !raced && !after.contains(buffer.allocationPast)) {
      reporter.useBeforeAlloc(buffer, access, shape, write);
    }
  }

  private void warnIfLimitExhausted() {
    if (conflictLimit.wasExhausted() && !warnedOfLimit) {
      warnedOfLimit = true;
      state.warnUnchecked(
          "suppressed",
          "line %s has more than %s suppressed conflicts, which from here on may hide others; fix that race instead of suppressing it"
              .formatted(currentEvent.line(), ConflictLimit.MAX_SUPPRESSED));
    }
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
