package dev.weir.runtime.peer;

import dev.weir.runtime.dump.DeviceDumper;
import dev.weir.runtime.graph.CaptureRegistry;
import dev.weir.runtime.guard.DeviceIdentity;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.memory.CachingAllocator;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.timeline.Timepoint;
import dev.weir.runtime.tracing.DeviceTracer;
import org.jspecify.annotations.Nullable;

/** The parts of one device that a copy to or from another device uses. */
public record PeerEndpoint(
    DeviceIdentity device,
    DeviceLock lock,
    DeviceTracer tracer,
    Context context,
    int queueDepth,
    CachingAllocator hostAllocator,
    HostWaiter waiter,
    CaptureRegistry captures,
    DeviceDumper dumper,
    PeerLinks links) {

  /** See {@link Context#enablePeerCopies}. Call it with no lock. */
  boolean enablePeerCopies(Memory peer) {
    return lock.call(
        () -> {
          lock.requireOpen();
          return lock.callUnlocked(() -> context.enablePeerCopies(peer));
        });
  }

  /** Whether the driver might block if one of its timelines got this many more ticks. */
  boolean isFull(StreamTimeline timeline, int ticks) {
    Timepoint point = backpressurePoint(timeline, ticks);
    if (point != null) {
      point.release();
    }
    return point != null;
  }

  /**
   * Waits for part of a full timeline's work, or until a stream is aborted. Call it with no lock.
   */
  void awaitRoom(StreamTimeline timeline, int ticks, StreamState stream) {
    lock.run(
        () -> {
          Timepoint point = timeline.isEnded() ? null : backpressurePoint(timeline, ticks);
          if (point != null) {
            waiter.awaitUntraced(point, _ -> stream.timeline().failure().isStreamAborted());
          }
        });
  }

  private @Nullable Timepoint backpressurePoint(StreamTimeline timeline, int ticks) {
    return timeline.backpressurePoint(Math.max(1, queueDepth - ticks));
  }
}
