package dev.weir.runtime;

import dev.weir.base.failure.FailureCollector;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import org.jspecify.annotations.Nullable;

/** Closes a model or a device: each step exactly once, whatever the steps before it threw. */
final class Teardown {
  private static final ScopedValue<Boolean> IN_CALLBACK = ScopedValue.newInstance();

  private final Core core;
  private final String site;
  private final @Nullable Origin origin;
  private final FailureCollector failures = new FailureCollector();

  private Teardown(Core core, String site, @Nullable Origin origin) {
    this.core = core;
    this.site = site;
    this.origin = origin;
  }

  /** A second closer returns when the first is done. */
  static void close(Holdings owner, String site) {
    Core core = owner.core;
    var teardown = new Teardown(core, site, core.recorder.origin());
    core.gate.run(
        () -> {
          if (owner.closer == null) {
            core.requireNoCapture("close", owner);
            requireNoCallback(owner);
          }
          teardown.close(owner);
        });
    teardown.failures.throwIfAny();
  }

  private static void requireNoCallback(Holdings owner) {
    for (Holdings model : owner.core.models) {
      if (owner.model == null && Thread.currentThread().equals(model.closer)) {
        throw new IllegalStateException(
            "%s cannot be closed from a destroy callback of %s; close it after the model"
                .formatted(owner, model));
      }
    }
  }

  private void close(Holdings owner) {
    if (owner.closer != null) {
      // A callback would wait for itself, or for a thread whose callback waits for this one.
      core.gate.awaitUntil(() -> owner.released || IN_CALLBACK.isBound());
      return;
    }
    owner.closer = Thread.currentThread();
    if (owner.model == null) {
      closeDevice(owner);
    } else {
      owner.closedAt = "; it was closed at " + site;
      release(owner);
      core.models.remove(owner);
      if (origin != null) {
        core.recorder.emit(new TraceEvent.ModelDestroy(owner.model, origin));
      }
    }
    owner.released = true;
    core.gate.announce();
  }

  private void closeDevice(Holdings root) {
    failures.attemptEach(core.models.reversed(), this::close);
    core.gate.awaitUntil(core.models::isEmpty);
    release(root);
    core.gate.close();
    failures.attempt(core.dumps::close);
    failures.attempt(core.memory::close);
    failures.attempt(core.hostMemory::close);
    failures.attempt(core.leases::trim);
    failures.attempt(core.context::close);
    core.recorder.names.releaseDevice(core.recorder.device);
    Leaks.OfOwner.forget(root);
  }

  private void release(Holdings owner) {
    failures.attemptEach(owner.lanes, lane -> lane.destroyDrained(origin));
    failures.attempt(() -> owner.remains.close(origin));
    failures.attemptEach(owner.graphs, graph -> graph.drain(origin));
    while (!owner.callbacks.isEmpty()) {
      Runnable callback = owner.callbacks.removeLast();
      failures.attempt(
          () -> core.gate.runOutside(() -> ScopedValue.where(IN_CALLBACK, true).run(callback)));
    }
    failures.attemptEach(owner.graphs, graph -> graph.close(origin));
    failures.attemptEach(owner.allocations(), allocation -> allocation.close(origin));
    failures.attemptEach(owner.reserves, Reserve::release);
    failures.attemptEach(owner.markers, marker -> marker.close(origin));
    failures.attemptEach(owner.programs.keySet(), core.programs::release);
    owner.programs.clear();
    failures.attempt(core.leases::releaseFinishedOrphans);
    owner.watch = owner.model == null ? owner.watch : null;
  }
}
