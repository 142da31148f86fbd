package dev.weir.runtime.device;

import dev.weir.runtime.completion.CompletionWatcher;
import dev.weir.runtime.graph.CaptureRegistry;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.guard.ReachabilityWatch;
import dev.weir.runtime.owner.OwnerRegistry;
import dev.weir.runtime.owner.ResourceSet;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.stream.EventState;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.stream.ThrownFailures;
import dev.weir.runtime.timeline.Deadline;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.tracing.DeviceTracer;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Carries out the calls that create, query, synchronize and close events. Any thread may call it.
 */
public final class EventDispatcher {
  private final ApiCallRunner calls;
  private final DeviceLock lock;
  private final DeviceTracer tracer;
  private final CaptureRegistry captures;
  private final OwnerRegistry owners;
  private final Context context;
  private final HostWaiter waiter;
  private final ThrownFailures failures;
  private final CompletionWatcher completions;

  EventDispatcher(
      ApiCallRunner calls,
      DeviceLock lock,
      DeviceTracer tracer,
      CaptureRegistry captures,
      OwnerRegistry owners,
      Context context,
      HostWaiter waiter,
      ThrownFailures failures,
      CompletionWatcher completions) {
    this.calls = calls;
    this.lock = lock;
    this.tracer = tracer;
    this.captures = captures;
    this.owners = owners;
    this.context = context;
    this.waiter = waiter;
    this.failures = failures;
    this.completions = completions;
  }

  public EventState create(ResourceSet owner, String name) {
    return calls.create(
        owner,
        trace -> {
          EventState event = newEvent(owner, tracer.ids().newEventId(name), null);
          event.register();
          trace.eventCreate(event.id(), owner.status().model());
          return event;
        });
  }

  /** An event with no name. Its owner and the trace learn of it when it is first recorded. */
  public EventState createAnonymous(ResourceSet owner) {
    return newEvent(owner, tracer.ids().newAnonymousId(), null);
  }

  public EventState wrap(ResourceSet owner, String name, MemorySegment handle) {
    return calls.create(
        owner,
        _ -> {
          for (EventState other : owners.events()) {
            if (other.hasHandle(handle)) {
              throw new IllegalArgumentException("that handle is " + other + " already; use that");
            }
          }
          EventState event =
              newEvent(owner, tracer.ids().newEventId(name), context.wrapFence(handle));
          event.register();
          return event;
        });
  }

  /** Closes an event once the program's handle for it is garbage collected. */
  public void closeWhenCollected(Object handle, EventState event) {
    event.keep(
        new ReachabilityWatch(handle) {
          @Override
          protected void collected() {
            lock.run(() -> event.close(tracer.beginInternalAction()));
          }
        });
  }

  public boolean query(EventState event) {
    return calls.query(
        trace -> {
          requireAllowed("query", event);
          return event.query(trace);
        });
  }

  public void synchronize(EventState event) {
    calls.run(
        trace -> {
          requireAllowed("synchronize", event);
          event.synchronize(trace, Deadline.NONE);
        });
  }

  public boolean synchronize(EventState event, Duration timeout) throws InterruptedException {
    return calls.await(
        timeout,
        (trace, deadline) -> {
          requireAllowed("synchronize", event);
          return event.synchronize(trace, deadline);
        });
  }

  public CompletableFuture<Void> completion(EventState event) {
    return calls.call(
        trace -> {
          requireAllowed("make a future for", event);
          return completions.watch(event, trace);
        });
  }

  /** The future of an event that is recorded on the stream now, and that nothing else can use. */
  public CompletableFuture<Void> completion(StreamState stream) {
    return calls.call(
        trace -> {
          stream.requireOpen();
          captures.requireNotCaptured("make a future for", stream);
          return completions.watch(stream, trace);
        });
  }

  public long nanosBetween(EventState start, EventState end) {
    end.device().requireSame(start.device(), start);
    return calls.call(
        trace -> {
          requireAllowed("time", end);
          return end.nanosSince(start, trace);
        });
  }

  public void close(EventState event) {
    calls.run(event::close);
  }

  private EventState newEvent(ResourceSet owner, String id, @Nullable Fence wrappedFence) {
    return new EventState(owner.streams(), id, wrappedFence, lock, waiter, failures);
  }

  private void requireAllowed(String verb, EventState event) {
    event.requireOpen();
    captures.requireThreadNotCapturing(verb, event);
  }
}
