package dev.weir.runtime;

import dev.weir.runtime.spi.CommandQueue;
import dev.weir.trace.Origin;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The life of the queue behind a {@link Stream}: open, draining, destroyed. Guarded by the gate.
 */
final class Lane {
  final Core core;
  final String id;
  final StreamKind kind;
  final CommandQueue queue;

  private boolean closing;
  private volatile boolean destroyed;

  private Lane(Core core, String id, StreamKind kind, CommandQueue queue) {
    this.core = core;
    this.id = id;
    this.kind = kind;
    this.queue = queue;
  }

  static Lane open(
      Core core, String name, StreamKind kind, CommandQueue queue, @Nullable Origin origin) {
    var lane = new Lane(core, core.recorder.names.id(Stream.class, name), kind, queue);
    core.lanes.add(lane);
    core.legacy.add(lane);
    if (origin != null) {
      core.recorder.emit(
          new TraceEvent.StreamCreate(lane.id, core.recorder.device, kind, null, origin));
    }
    return lane;
  }

  boolean isDestroyed() {
    return destroyed;
  }

  void requireOpen() {
    core.gate.requireOpen();
    if (closing) {
      throw new IllegalStateException("stream " + id + " is closed");
    }
  }

  /**
   * Refuses a buffer that cannot be used here. A closed one is traced first, to become a finding.
   */
  void admit(Buffer buffer, boolean writes, String command, @Nullable Origin origin) {
    core.requireOwn(buffer.allocation.core, buffer);
    if (buffer.allocation.isClosed()) {
      if (origin != null) {
        prepare();
        core.recorder.launch(id, command, List.of(new Use(buffer, writes)), null, origin);
      }
      throw buffer.allocation.closedError();
    }
    buffer.allocation.usedBy(this);
  }

  /** Call before the queue is given anything that the trace will show. */
  void prepare() {
    core.waits.beforeChange(this);
    core.legacy.take(this);
  }

  /** A fence for a sync. It takes the legacy order, since a pinned sync is traced as a record. */
  SharedFence markForSync() {
    core.legacy.take(this);
    return new SharedFence(queue.mark());
  }

  @Nullable DeviceException drain(@Nullable Origin origin) {
    var sync = origin == null ? null : new TraceEvent.StreamSync(id, origin);
    DeviceException failure = core.waits.await(List.of(markForSync()), sync, List.of(this), null);
    core.allocations.sweep();
    return failure;
  }

  /** Every thread that closes it waits for its work; the first one back destroys it. */
  void close(@Nullable Origin origin) {
    if (destroyed) {
      return;
    }
    closing = true;
    DeviceException failure = drain(origin);
    if (!destroyed) {
      core.waits.beforeChange(this);
      destroyed = true;
      core.lanes.remove(this);
      core.legacy.remove(this);
      if (origin != null) {
        core.recorder.emit(new TraceEvent.StreamDestroy(id, origin));
      }
      queue.close();
    }
    core.rethrowIfNew(failure);
  }
}
