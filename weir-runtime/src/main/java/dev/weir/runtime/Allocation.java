package dev.weir.runtime;

import dev.weir.runtime.spi.Memory;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The memory behind a buffer and its slices, and the streams that used it. Guarded by the gate. */
final class Allocation {
  final Core core;
  final String id;
  final Memory memory;

  private final boolean wrapped;
  private final List<Lane> users = new ArrayList<>(2);
  private long commands;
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
    commands++;
    if (!users.contains(lane)) {
      users.removeIf(Lane::isDestroyed);
      users.add(lane);
    }
  }

  /**
   * Traces and runs an access. One to a closed buffer is traced before it is refused, so that it
   * becomes a finding; and one during which another thread gave the buffer to a stream is traced
   * again at its end, since the two overlap.
   */
  <T> T touchFromHost(Use use, Supplier<T> access) {
    Origin origin = core.recorder.origin();
    long commandsBefore =
        core.gate.callFromHostCode(
            () -> {
              core.gate.requireOpen();
              if (origin != null) {
                if (commands > 0) {
                  core.recorder.believeCallbacks();
                }
                core.recorder.hostAccess(use, origin);
              }
              if (closed) {
                throw closedError();
              }
              return commands;
            });
    T result = access.get();
    if (origin != null) {
      var _ =
          core.gate.callFromHostCode(
              () -> {
                if (commands != commandsBefore && !closed) {
                  core.recorder.hostAccess(use, origin);
                }
                return commands;
              });
    }
    return result;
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
