package dev.weir.runtime;

import dev.weir.runtime.caller.Enclosure;
import dev.weir.runtime.guard.ReachabilityWatch;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.timeline.TracedCompletion;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The life of the memory behind a buffer and its slices. Guarded by the gate. */
final class Allocation {
  private static final AtomicReferenceFieldUpdater<Allocation, @Nullable Memory> PART =
      AtomicReferenceFieldUpdater.newUpdater(Allocation.class, Memory.class, "part");

  final Core core;
  final Holdings owner;
  final Label label;
  final Ground ground;
  final Memory memory;
  final long offset;
  final long bytes;

  // Its links in its owner's list.
  @Nullable Allocation older;
  @Nullable Allocation newer;

  /** The capture that made it, while that lasts. Until then the trace knows nothing of it. */
  @Nullable Capture capture;

  /** Held here only so that it stays reachable. */
  @Nullable ReachabilityWatch watch;

  private final long serial;
  private final @Nullable String site;
  private @Nullable String id;
  private Set<StreamTimeline> recorded = Set.of();

  /** Made when its native handle is first asked for. */
  private volatile @Nullable Memory part;

  /** For a traced host buffer, its last use on each stream that the trace may not show complete. */
  private @Nullable Map<TracedCompletion, Long> tracedUses;

  private long commands;
  private int hostAccesses;

  /** Read without the gate only to word a misuse, for which a stale value will do. */
  private boolean closed;

  private @Nullable Origin closedAt;

  Allocation(Holdings owner, String name, long bytes, Ground ground, @Nullable Origin origin) {
    this.owner = owner;
    this.bytes = bytes;
    this.ground = ground;
    core = owner.core;
    memory = ground.memory();
    offset = ground.offset();
    label = core.recorder.names.buffers.label(name);
    serial = label.next();
    site = label.site(serial, origin);
    owner.add(this);
  }

  /** Made on first use, since spelling it costs as much as the rest of an allocation. */
  String id() {
    String spelled = id;
    if (spelled == null) {
      spelled = label.id(serial);
      id = spelled;
    }
    return spelled;
  }

  String madeAt() {
    return label.madeAt(site);
  }

  /** The pool of which it has a block to itself. */
  @Nullable Allocator pool() {
    return ground instanceof Ground.Pooled pooled ? pooled.pool : null;
  }

  boolean isClosed() {
    return closed;
  }

  /** Says that it was closed, and where if that is known. */
  String closure() {
    if (owner.closer != null) {
      return "closed with " + owner;
    }
    return closedAt == null || closedAt.site().isEmpty()
        ? "closed"
        : "closed at " + closedAt.site().getFirst();
  }

  IllegalStateException closedError() {
    return new IllegalStateException("buffer " + id() + " is used after it was " + closure());
  }

  /** With a stream, it is valid only once that gets here. */
  void traceBirth(@Nullable String stream, @Nullable Origin origin) {
    if (origin != null) {
      Allocator pool = Objects.requireNonNullElse(pool(), core.memory);
      core.recorder.emit(
          new TraceEvent.Alloc(
              id(),
              bytes,
              stream,
              ground.address(),
              pool.tracedSpace,
              core.recorder.device,
              owner.model,
              origin));
    }
  }

  /** The stream's latest command uses it. */
  void usedBy(StreamTimeline stream) {
    commands++;
    ground.users().add(stream, stream.lastTick());
    if (core.recorder.isActive() && pool() == core.hostMemory) {
      if (tracedUses == null) {
        tracedUses = new HashMap<>();
      }
      if (tracedUses.put(stream.traced(), stream.lastTick()) == null) {
        tracedUses.entrySet().removeIf(use -> use.getKey().isComplete(use.getValue()));
      }
    }
  }

  /**
   * Traces and runs an access. One to a closed buffer is traced before it is refused, so that it
   * becomes a finding; and one during which another thread gave the buffer to a stream is traced
   * again at its end, since the two overlap. If the buffer is closed meanwhile, its memory is
   * nobody else's until the access ends.
   */
  <T> T touchFromHost(Use use, Supplier<T> access) {
    Origin origin = core.recorder.origin();
    long commandsBefore =
        core.gate.callFromHostCode(
            () -> {
              core.gate.requireOpen();
              if (origin != null) {
                if (tracedUses != null) {
                  core.recorder.believeCallbacks(tracedUses);
                }
                core.recorder.hostAccess(use, origin);
              }
              if (closed) {
                throw closedError();
              }
              if (use.writes()) {
                core.dumps.lineage.forget(this);
              }
              hostAccesses++;
              return commands;
            });
    try {
      return access.get();
    } finally {
      var _ =
          core.gate.callFromHostCode(
              () -> {
                if (origin != null && commands != commandsBefore && !closed) {
                  core.recorder.hostAccess(use, origin);
                }
                if (--hostAccesses == 0 && closed) {
                  ground.release();
                }
                return commands;
              });
    }
  }

  /** Takes no lock, since a library call needs it, also for a buffer closed since it was given. */
  MemorySegment nativeHandle() {
    if (closed && !Enclosure.declares(use -> use.buffer().allocation == this)) {
      throw closedError();
    }
    if (ground instanceof Ground.Wrapped) {
      return memory.nativeHandle();
    }
    Memory made = part;
    if (made != null) {
      return made.nativeHandle();
    }
    made = memory.part(offset, bytes);
    if (!closed || ground instanceof Ground.Reserved) {
      if (PART.compareAndSet(this, null, made)) {
        if (ground instanceof Ground.Reserved reserved) {
          reserved.reserve().parts.add(made);
        }
        return made.nativeHandle();
      }
      made.close();
      return nativeHandle();
    }
    // Only a driver that runs library calls in their turn gets here, and its handles are plain
    // bytes.
    try (Memory brief = made) {
      return brief.nativeHandle();
    }
  }

  void recordStream(Lane lane, boolean record) {
    Origin origin = core.recorder.origin();
    core.gate.run(
        () -> {
          if (closed || (!record && !lane.isOpen())) {
            return;
          }
          lane.requireOpen();
          if (capture != null) {
            capture.recordStream(lane, this, record);
            return;
          }
          if (recorded.isEmpty()) {
            recorded = new HashSet<>();
          }
          if (record) {
            recorded.removeIf(StreamTimeline::isEnded);
            recorded.add(lane.progress);
          } else {
            recorded.remove(lane.progress);
          }
          if (origin != null) {
            core.recorder.recordStream(id(), lane.id, record, origin);
          }
        });
  }

  /** A second free is traced before it is refused, so that it becomes a finding. */
  void free(Lane lane, @Nullable Origin origin) {
    if (isValue() || ground instanceof Ground.Wrapped) {
      throw new IllegalArgumentException(
          "buffer %s cannot be freed on a stream; %s"
              .formatted(
                  id(),
                  isValue() ? "a value lasts as long as its model" : "it is wrapped, so close it"));
    }
    Capture capturing = lane.capturing();
    if (closed) {
      traceFree(lane.id, capturing == null ? origin : null);
      throw new IllegalStateException("buffer " + id() + " is freed after it was " + closure());
    }
    if (capturing != null) {
      capturing.free(lane, this);
      end(origin);
      return;
    }
    requireNoCapture();
    core.legacy.holdBack(lane);
    traceFree(lane.id, origin);
    end(origin);
    if (ground instanceof Ground.Pooled pooled) {
      pooled.free(lane.progress, recorded);
    }
    closePart();
  }

  void close() {
    Origin origin = core.recorder.origin();
    core.gate.enter();
    try {
      if (!closed && ground instanceof Ground.Wrapped) {
        core.requireNoCapture("close", "the wrapped buffer " + id());
      }
      if (!isValue()) {
        close(origin);
      }
    } finally {
      core.gate.leave();
    }
  }

  void close(@Nullable Origin origin) {
    if (closed) {
      return;
    }
    if (capture == null) {
      traceFree(null, origin);
    } else {
      capture.close(this);
    }
    end(origin);
    if (hostAccesses == 0) {
      ground.release();
    }
    closePart();
  }

  void requireNoCapture() {
    if (capture != null) {
      throw new IllegalStateException(
          "buffer %s belongs to graph %s, and can be used outside it only when its capture has ended"
              .formatted(id(), capture.graph));
    }
  }

  /** With no stream, the free waits for all its users. */
  void traceFree(@Nullable String stream, @Nullable Origin origin) {
    if (origin != null) {
      core.recorder.emit(new TraceEvent.Free(id(), stream, stream == null, false, origin));
    }
  }

  /** A graph's temporary is used again at each replay, so a reserve closes its own parts. */
  private void closePart() {
    Memory made = part;
    if (made != null && ground instanceof Ground.Pooled) {
      part = null;
      made.close();
    }
  }

  private boolean isValue() {
    return ground instanceof Ground.Reserved reserved && reserved.isValue();
  }

  private void end(@Nullable Origin origin) {
    closed = true;
    closedAt = origin;
    watch = null;
    owner.remove(this);
  }
}
