package dev.weir.runtime.device;

import dev.weir.base.failure.FailureCollector;
import dev.weir.base.process.CallSites;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.graph.CaptureRegistry;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.owner.LeakDetector;
import dev.weir.runtime.owner.OwnerRegistry;
import dev.weir.runtime.owner.ResourceSet;
import dev.weir.runtime.owner.Teardown;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.stream.ThrownFailures;
import dev.weir.runtime.timeline.Deadline;
import dev.weir.runtime.timeline.HostWait;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.timeline.Timepoint;
import dev.weir.runtime.tracing.TraceEmitter;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;

/** Carries out the calls on a model or a device as a whole. Any thread may call it. */
public final class OwnerDispatcher {
  private final ApiCallRunner calls;
  private final DeviceLock lock;
  private final CaptureRegistry captures;
  private final OwnerRegistry owners;
  private final Function<String, ResourceSet> newModel;
  private final HostWaiter waiter;
  private final ThrownFailures failures;
  private final Teardown teardown;
  private final LeakDetector leaks;

  /** {@code newModel} makes the empty resource set for a model's name. */
  OwnerDispatcher(
      ApiCallRunner calls,
      DeviceLock lock,
      CaptureRegistry captures,
      OwnerRegistry owners,
      Function<String, ResourceSet> newModel,
      HostWaiter waiter,
      ThrownFailures failures,
      Teardown teardown,
      LeakDetector leaks) {
    this.calls = calls;
    this.lock = lock;
    this.captures = captures;
    this.owners = owners;
    this.newModel = newModel;
    this.waiter = waiter;
    this.failures = failures;
    this.teardown = teardown;
    this.leaks = leaks;
  }

  /** Creates a model, and returns the program's handle for it, which {@code toHandle} makes. */
  public <T> T createModel(ResourceSet device, String name, Function<ResourceSet, T> toHandle) {
    String callSite = CallSites.callerLine();
    return calls.create(
        device,
        trace -> {
          ResourceSet model = newModel.apply(name);
          T handle = toHandle.apply(model);
          owners.add(model);
          leaks.watch(handle, model, callSite);
          trace.modelCreate(Objects.requireNonNull(model.status().model()));
          return handle;
        });
  }

  /** Reports a leak if the program drops a device that it has just opened. */
  public void warnIfDropped(Object handle, ResourceSet device) {
    leaks.watch(handle, device, CallSites.callerLine());
  }

  public void load(ResourceSet owner, Kernel kernel) {
    var _ = calls.create(owner, _ -> owner.kernels().load(kernel));
  }

  public void addDestroyCallback(ResourceSet owner, Runnable callback) {
    lock.run(
        () -> {
          owner.status().requireOpen();
          owner.destroyCallbacks().add(callback);
        });
  }

  public boolean removeDestroyCallback(ResourceSet owner, Runnable callback) {
    return lock.call(() -> owner.destroyCallbacks().remove(callback));
  }

  /** Waits for an owner's streams, and for a device, those of its models too. */
  public void synchronize(ResourceSet owner) {
    calls.run(trace -> awaitStreams(owner, trace, Deadline.NONE));
  }

  /** The same, but returns false if the timeout comes first. */
  public boolean synchronize(ResourceSet owner, Duration timeout) throws InterruptedException {
    return calls.await(
        timeout,
        (trace, deadline) -> {
          requireSynchronizable(owner);
          List<StreamTimeline> timelines =
              owners.withDependents(owner).stream()
                  .flatMap(each -> each.streams().streams().stream())
                  .map(StreamState::timeline)
                  .toList();
          return waiter.awaitRoomForFences(timelines, deadline)
              && awaitStreams(owner, trace, deadline);
        });
  }

  public void close(ResourceSet owner) {
    String callSite = CallSites.callerLine();
    var steps = new FailureCollector();
    calls.run(
        trace -> {
          if (!owner.status().isClosed()) {
            captures.requireThreadNotCapturing("close", owner.status());
          }
          teardown.close(owner, callSite, trace, steps);
        });
    steps.throwIfAny();
  }

  private boolean awaitStreams(ResourceSet owner, TraceEmitter trace, Deadline deadline) {
    requireSynchronizable(owner);
    try (HostWait wait = waiter.begin(trace, deadline)) {
      if (owner.status().isDevice()) {
        wait.coverDevice();
      }
      owners.withDependents(owner).forEach(each -> each.streams().addTo(wait));
      failures.rethrow(wait.await(Timepoint::isAborted));
      return wait.isComplete();
    }
  }

  private void requireSynchronizable(ResourceSet owner) {
    owner.status().requireOpen();
    captures.requireThreadNotCapturing("synchronize", owner.status());
  }
}
