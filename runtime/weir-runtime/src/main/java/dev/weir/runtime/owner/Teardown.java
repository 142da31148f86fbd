package dev.weir.runtime.owner;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.stream.StreamLifecycle;
import dev.weir.runtime.timeline.QueuePool;
import dev.weir.runtime.tracing.TraceEmitter;
import java.util.List;

/**
 * Closes a model or a device. Each step runs exactly once, whatever the earlier steps threw.
 * Guarded by the device's lock, which it releases while it waits and while a destroy callback runs.
 */
public final class Teardown {
  private static final ScopedValue<Boolean> IN_DESTROY_CALLBACK = ScopedValue.newInstance();

  private final DeviceLock lock;
  private final OwnerRegistry owners;
  private final StreamLifecycle streams;
  private final QueuePool queues;
  private final Runnable awaitPeerCopies;
  private final List<Runnable> deviceSteps;

  /**
   * The teardown of one device's owners.
   *
   * @param awaitPeerCopies waits for the copies of other devices' streams that use this one's
   *     memory
   * @param deviceSteps release what the device's owners share, in order, once they are all closed
   */
  public Teardown(
      DeviceLock lock,
      OwnerRegistry owners,
      StreamLifecycle streams,
      QueuePool queues,
      Runnable awaitPeerCopies,
      List<Runnable> deviceSteps) {
    this.lock = lock;
    this.owners = owners;
    this.streams = streams;
    this.queues = queues;
    this.awaitPeerCopies = awaitPeerCopies;
    this.deviceSteps = deviceSteps;
  }

  /**
   * Closes an owner, and adds what fails to {@code failures}. If another thread is closing it, this
   * waits for that thread.
   */
  public void close(
      ResourceSet owner, String callSite, TraceEmitter trace, FailureCollector failures) {
    OwnerStatus status = owner.status();
    if (status.isClosed()) {
      // A destroy callback would wait for itself, or for a thread whose callback waits for this
      // one.
      lock.awaitUntil(() -> owner.released || IN_DESTROY_CALLBACK.isBound());
      return;
    }
    String model = status.model();
    if (model == null) {
      closeDevice(owner, callSite, trace, failures);
    } else {
      status.beginClose(callSite);
      release(owner, trace, failures);
      owners.remove(owner);
      trace.modelDestroy(model);
    }
    LeakDetector.stopWatching(owner);
    owner.released = true;
    lock.signalAll();
  }

  private void closeDevice(
      ResourceSet device, String callSite, TraceEmitter trace, FailureCollector failures) {
    for (ResourceSet model : owners.models()) {
      if (model.status().isClosedByCurrentThread()) {
        throw new IllegalStateException(
            "%s cannot be closed from a destroy callback of %s; close it after the model"
                .formatted(device.status(), model.status()));
      }
    }
    device.status().beginClose(callSite);
    failures.attemptEach(
        owners.models().reversed(), model -> close(model, callSite, trace, failures));
    lock.awaitUntil(() -> owners.models().isEmpty());
    release(device, trace, failures);
    failures.attempt(awaitPeerCopies);
    lock.close();
    deviceSteps.forEach(failures::attempt);
  }

  private void release(ResourceSet owner, TraceEmitter trace, FailureCollector failures) {
    streams.closeAll(owner.streams(), trace, failures);
    owner.graphs().drainAll(trace, failures);
    while (!owner.destroyCallbacks().isEmpty()) {
      Runnable callback = owner.destroyCallbacks().removeLast();
      failures.attempt(
          () -> lock.runUnlocked(() -> ScopedValue.where(IN_DESTROY_CALLBACK, true).run(callback)));
    }
    owner.graphs().closeAll(trace, failures);
    owner.memory().closeAll(trace, failures);
    failures.attemptEach(owner.streams().events(), event -> event.close(trace));
    owner.kernels().releaseAll(failures);
    failures.attempt(queues::releaseFinishedOrphans);
  }
}
