package dev.weir.runtime.device;

import dev.weir.base.process.CallSites;
import dev.weir.runtime.PhysicalStream;
import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.graph.CaptureRegistry;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.owner.OwnerRegistry;
import dev.weir.runtime.owner.ResourceSet;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.stream.StreamLifecycle;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.timeline.Deadline;
import dev.weir.runtime.timeline.QueuePool;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Set;
import java.util.TreeSet;

/**
 * Carries out the calls that create, query, synchronize and close streams. Any thread may call it.
 */
public final class StreamDispatcher {
  private final ApiCallRunner calls;
  private final DeviceLock lock;
  private final CaptureRegistry captures;
  private final StreamLifecycle lifecycle;
  private final OwnerRegistry owners;
  private final Context context;

  StreamDispatcher(
      ApiCallRunner calls,
      DeviceLock lock,
      CaptureRegistry captures,
      StreamLifecycle lifecycle,
      OwnerRegistry owners,
      Context context) {
    this.calls = calls;
    this.lock = lock;
    this.captures = captures;
    this.lifecycle = lifecycle;
    this.owners = owners;
    this.context = context;
  }

  /** The driver's own flags that a stream may have. */
  public Set<String> supportedFlags() {
    return context.streamFlags();
  }

  public StreamState create(ResourceSet owner, String name, StreamOptions options) {
    Set<String> flags = supportedFlags();
    if (!flags.containsAll(options.driverFlags())) {
      throw new IllegalArgumentException(
          "stream %s asks for the flags %s, but %s has only %s"
              .formatted(
                  name,
                  new TreeSet<>(options.driverFlags()),
                  owner.status().device(),
                  new TreeSet<>(flags)));
    }
    return calls.create(owner, trace -> lifecycle.create(owner.streams(), name, options, trace));
  }

  public StreamState wrap(ResourceSet owner, String name, MemorySegment handle) {
    return calls.create(
        owner,
        trace -> {
          // The sanitizer would take one stream with two names for two, and report races in it.
          for (StreamState stream : owners.streams()) {
            if (stream.timeline().queue().nativeHandle().address() == handle.address()) {
              throw new IllegalArgumentException("that handle is " + stream + " already; use that");
            }
          }
          return lifecycle.wrap(owner.streams(), name, handle, trace);
        });
  }

  public PhysicalStream physical(StreamState stream) {
    return lock.call(
        () -> {
          stream.requireOpen();
          return QueuePool.describe(stream.lease());
        });
  }

  public MemorySegment nativeHandle(StreamState stream) {
    return lock.call(
        () -> {
          stream.requireOpen();
          return stream.timeline().queue().nativeHandle();
        });
  }

  public boolean query(StreamState stream) {
    return calls.query(
        trace -> {
          stream.requireOpen();
          captures.requireNotCaptured("query", stream);
          return stream.query(trace);
        });
  }

  public void synchronize(StreamState stream) {
    calls.run(
        trace -> {
          requireSynchronizable(stream);
          stream.synchronize(trace, Deadline.NONE);
        });
  }

  public boolean synchronize(StreamState stream, Duration timeout) throws InterruptedException {
    return calls.await(
        timeout,
        (trace, deadline) -> {
          requireSynchronizable(stream);
          if (!stream.awaitRoomForFence(deadline)) {
            return false;
          }
          requireSynchronizable(stream);
          return stream.synchronize(trace, deadline);
        });
  }

  public void close(StreamState stream) {
    calls.run(
        trace -> {
          if (!stream.isDestroyed()) {
            captures.requireThreadNotCapturing("close", stream);
            lifecycle.close(stream, trace);
          }
        });
  }

  public void abort(StreamState stream) {
    String callSite = CallSites.callerLine();
    calls.run(trace -> lifecycle.abort(stream, callSite, trace));
  }

  private void requireSynchronizable(StreamState stream) {
    stream.requireOpen();
    captures.requireNotCaptured("synchronize", stream);
  }
}
