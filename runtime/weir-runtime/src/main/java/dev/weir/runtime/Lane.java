package dev.weir.runtime;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.QueueLease;
import dev.weir.runtime.timeline.Timepoint;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.trace.Origin;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The life of a logical stream: open, draining, destroyed. Guarded by the gate. */
final class Lane {
  final Core core;
  final Holdings owner;
  final String name;
  final String id;
  final StreamOptions options;
  final StreamKind kind;
  final QueueLease lease;
  final StreamTimeline progress;

  /** The capture that it is part of. */
  @Nullable Capture capture;

  private boolean closing;

  private boolean destroyed;

  Lane(
      Holdings owner,
      String name,
      String id,
      StreamOptions options,
      QueueLease lease,
      @Nullable Origin origin) {
    this.owner = owner;
    this.name = name;
    this.id = id;
    this.options = options;
    this.lease = lease;
    core = owner.core;
    kind = options.kind();
    progress = lease.timeline();
    owner.lanes.add(this);
    core.legacy.add(this);
    if (origin != null) {
      core.recorder.emit(
          new TraceEvent.StreamCreate(id, core.recorder.device, kind, owner.model, origin));
    }
  }

  boolean isOpen() {
    return !closing;
  }

  void requireOpen() {
    owner.requireOpen();
    if (closing) {
      throw new IllegalStateException(
          this + (progress.failure().isStreamAborted() ? " was aborted" : " is closed"));
    }
  }

  /** Call before a command's checks, since it lets go of the gate while the queue is full. */
  void awaitRoom() {
    requireOpen();
    while (capture == null) {
      Timepoint obstacle = progress.backpressurePoint(core.queueDepth);
      if (obstacle == null) {
        return;
      }
      try (HostWaits.Wait wait = core.waits.begin(null)) {
        wait.addEvent(null, obstacle);
        var _ = wait.finish(_ -> progress.failure().isStreamAborted());
      }
      requireOpen();
    }
  }

  /** The capture that takes what this thread gives it. Refuses to mix captured and real work. */
  @Nullable Capture capturing() {
    Capture mine = core.capture();
    if (capture != mine) {
      throw capture != null ? capture.busy(this) : Capture.outsider(mine, this);
    }
    return mine;
  }

  /**
   * Refuses a buffer that cannot be used here. A closed one is traced first, to become a finding.
   */
  void admit(Buffer buffer, boolean writes, String command, @Nullable Origin origin) {
    Allocation allocation = buffer.allocation;
    core.requireOwn(allocation.core, buffer);
    if (allocation.isClosed()) {
      if (origin != null && capture == null) {
        prepare();
        core.recorder.launch(id, command, List.of(new Use(buffer, writes)), null, origin);
      }
      throw allocation.closedError();
    }
    if (allocation.capture != capture) {
      allocation.requireNoCapture();
    }
  }

  void submit(Job job, @Nullable Origin origin) {
    Capture capturing = capturing();
    job.uses().forEach(use -> admit(use.buffer(), use.writes(), job.name(), origin));
    if (capturing != null) {
      capturing.add(this, job);
      return;
    }
    if (core.dumps.isActive()) {
      core.dumps.around(job, outlet(), Dumps.siteOf(origin), () -> give(job, origin));
    } else {
      give(job, origin);
    }
  }

  /**
   * Only on an independent stream is it traced. On the default stream a traced command would order
   * the blocking ones with each other, and on an unordered one it would not follow the work that it
   * reads.
   */
  void dump(Dumps.Request request, @Nullable Origin origin) {
    Capture capturing = capturing();
    request.parts().forEach(part -> admit(part, false, "dump", origin));
    if (capturing != null) {
      capturing.dump(this, request);
    } else if (core.dumps.isActive()) {
      core.dumps.dump(
          request, outlet(), Dumps.siteOf(origin), kind == StreamKind.INDEPENDENT ? origin : null);
    }
  }

  Dumps.Outlet outlet() {
    prepare();
    return new Dumps.Outlet(progress, this::place);
  }

  private void give(Job job, @Nullable Origin origin) {
    CommandQueue queue = give();
    job.uses().forEach(use -> use.buffer().allocation.usedBy(progress));
    job.give(queue, Witness.of(place(), job.sort(), job.name(), origin), origin);
  }

  /** Call before the queue is given anything that the trace will show. */
  void prepare() {
    core.waits.beforeChange(id, isLegacy());
    core.legacy.take(this);
  }

  /** Counts one command, which the caller must give to the queue that is returned. */
  CommandQueue give() {
    prepare();
    return progress.nextCommand();
  }

  /** Where the command that was just given lies. */
  Witness.Place place() {
    return new Witness.Place(
        core.recorder,
        id,
        progress.failure(),
        progress.batchStart(),
        progress.isInOrder() ? progress : null);
  }

  boolean query(@Nullable Origin origin) {
    requireNoCapture("query");
    boolean idle = progress.isIdle();
    if (!idle && progress.failure().isAbortedAt(progress.lastTick())) {
      core.rethrow(failure());
    }
    if (!idle || !core.legacy.isSettled(this)) {
      return false;
    }
    if (origin != null) {
      core.recorder.emit(new TraceEvent.StreamSync(id, origin));
      progress.traced().advanceTo(progress.lastTick());
    }
    core.rethrow(failure());
    return true;
  }

  void synchronize(@Nullable Origin origin) {
    requireNoCapture("synchronize");
    try (HostWaits.Wait wait = core.waits.begin(origin)) {
      addTo(wait);
      if (kind == StreamKind.DEFAULT) {
        core.legacy.forEachBlocking(
            other -> wait.add(other.id, other.progress.timepointFor(other.progress.lastTick())));
      }
      core.rethrow(wait.finish(Timepoint::isAborted));
    }
  }

  /** It takes the legacy order, since a pinned sync is traced as a record. */
  void addTo(HostWaits.Wait wait) {
    core.legacy.holdBack(this);
    wait.add(id, progress.tail());
  }

  /**
   * A sync on a blocking stream does not cover the default stream in the trace, though an
   * allocation's position does. So an allocation here takes that order for good, as a record would.
   */
  void prepareAllocation(@Nullable Origin origin) {
    if (kind == StreamKind.BLOCKING) {
      core.waits.beforeChange(id, true);
      core.legacy.holdBack(this);
      if (origin != null) {
        String event = core.recorder.names.anonymous();
        core.recorder.emit(new TraceEvent.EventRecord(event, id, origin));
        core.recorder.emit(new TraceEvent.EventDestroy(event, origin));
      }
    }
  }

  void close(@Nullable Origin origin) {
    if (!destroyed) {
      core.requireNoCapture("close", this);
      destroyDrained(origin);
    }
  }

  /** Every thread that closes it waits for its work; the first one back destroys it. */
  void destroyDrained(@Nullable Origin origin) {
    if (destroyed) {
      return;
    }
    closing = true;
    var failures = new FailureCollector();
    HostWaits.Wait wait = core.waits.begin(origin);

    failures.attempt(
        () -> {
          try (wait) {
            addTo(wait);
            DeviceException failure = wait.finish(_ -> progress.failure().isStreamAborted());
            if (!wait.isComplete()) {
              core.rethrow(failure);
            }
            core.rethrowIfNew(failure);
          }
        });
    failures.attempt(() -> destroy(wait.isComplete(), origin));
    failures.throwIfAny();
  }

  void abort(String site, @Nullable Origin origin) {
    if (destroyed) {
      return;
    }
    closing = true;
    var failures = new FailureCollector();
    failures.attempt(
        () ->
            progress.abort(
                new DeviceException(
                    this + " was aborted at " + site + ", before this work was done")));

    failures.attempt(() -> destroy(false, origin));
    failures.throwIfAny();
  }

  @Override
  public String toString() {
    return "stream " + id;
  }

  private void destroy(boolean drained, @Nullable Origin origin) {
    if (destroyed) {
      return;
    }
    core.waits.beforeChange(id, isLegacy());
    destroyed = true;
    owner.lanes.remove(this);
    var left = new PendingWork();
    if (!drained) {
      // Its heir in the trace waits for an event of its, and recording that takes the legacy order.
      left = core.legacy.otherSide(this);
      left.add(progress, progress.lastTick());
      owner.remains.adopt(this, left, origin);
    }
    core.legacy.remove(this, left);
    if (origin != null) {
      core.recorder.emit(new TraceEvent.StreamDestroy(id, origin));
    }
    var failures = new FailureCollector();
    failures.attempt(() -> core.leases.release(lease));
    failures.attempt(() -> core.memory.heap.reclaimFrom(progress));
    failures.attempt(() -> core.hostMemory.heap.reclaimFrom(progress));
    failures.throwIfAny();
  }

  private void requireNoCapture(String verb) {
    core.requireNoCapture(verb, this);
    if (capture != null) {
      throw capture.refusal(verb, this);
    }
  }

  boolean isLegacy() {
    return kind == StreamKind.DEFAULT || kind == StreamKind.BLOCKING;
  }

  private @Nullable DeviceException failure() {
    return progress.failure().at(progress.lastTick());
  }
}
