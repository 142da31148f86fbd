package dev.weir.runtime;

import dev.weir.runtime.spi.Memory;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The memory behind a buffer and its slices, and the streams that used it. Guarded by the gate. */
final class Allocation {
  final Core core;
  final String id;
  final Memory memory;

  private final boolean wrapped;
  private final List<Lane> users = new ArrayList<>(2);
  private boolean closed;
  private volatile boolean released;
  private String closedAt = "";

  Allocation(Core core, String id, Memory memory, boolean wrapped) {
    this.core = core;
    this.id = id;
    this.memory = memory;
    this.wrapped = wrapped;
  }

  boolean isClosed() {
    return closed;
  }

  IllegalStateException closedError() {
    return new IllegalStateException("buffer " + id + " is used after it was closed" + closedAt);
  }

  void usedBy(Lane lane) {
    if (!users.contains(lane)) {
      users.removeIf(Lane::isDestroyed);
      users.add(lane);
    }
  }

  /** An access to a closed buffer is traced before it is refused, so that it becomes a finding. */
  void touchFromHost(Use use) {
    Origin origin = core.recorder.origin();
    core.gate.enterFromHostCode();
    try {
      core.gate.requireOpen();
      if (origin != null) {
        core.recorder.hostAccess(use, origin);
      }
      if (closed) {
        throw closedError();
      }
    } finally {
      core.gate.leave();
    }
  }

  /** Takes no lock, since a library call needs it. */
  MemorySegment nativeHandle() {
    if (released) {
      throw closedError();
    }
    return memory.nativeHandle();
  }

  void close() {
    Origin origin = core.recorder.origin();
    core.gate.run(() -> close(origin));
  }

  void close(@Nullable Origin origin) {
    if (closed) {
      return;
    }
    var lastUses = new ArrayList<SharedFence>();
    for (Lane lane : users) {
      if (!lane.isDestroyed() && !lane.queue.isIdle()) {
        lastUses.add(new SharedFence(lane.queue.mark()));
      }
    }
    closed = true;
    users.clear();
    if (origin != null) {
      closedAt = origin.site().isEmpty() ? "" : " at " + origin.site().getFirst();
      core.recorder.emit(new TraceEvent.Free(id, null, true, false, origin));
    }
    core.allocations.retire(this, lastUses, wrapped);
  }

  void release() {
    released = true;
    memory.close();
  }
}
