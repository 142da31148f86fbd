package dev.weir.runtime;

import dev.weir.trace.Origin;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Stands for all that a stream had been given when the event was last recorded. One that was never
 * recorded stands for nothing, and so is complete.
 *
 * <p>Any thread may use it. One from {@link Owner#event} lives until it or its owner is closed; one
 * from {@link Stream#record()} needs no closing, and goes when it is collected or its stream's
 * owner is closed.
 */
public final class Event implements AutoCloseable {
  final Marker marker;

  Event(Marker marker) {
    this.marker = marker;
  }

  static Event selfClosing(Marker marker) {
    var event = new Event(marker);
    marker.closeWhenCollected(event);
    return event;
  }

  /** What findings call it. */
  public String name() {
    return marker.id();
  }

  /**
   * Whether its work is complete. A true answer counts as a synchronisation.
   *
   * @throws DeviceException if that work failed
   */
  public boolean query() {
    return marker.core.query(() -> inGate(marker::query));
  }

  /**
   * Waits for its work. An interrupt does not end the wait, and stays set.
   *
   * @throws DeviceException if that work failed
   */
  public void synchronize() {
    var _ =
        inGate(
            origin -> {
              marker.synchronize(origin);
              return true;
            });
  }

  /** Waits for both events, which must be recorded, and gives the device's time between them. */
  public Duration elapsedSince(Event start) {
    marker.core.requireOwn(start.marker.core, start);
    try {
      return Duration.ofNanos(inGate(origin -> marker.nanosSince(start.marker, origin)));
    } finally {
      Reference.reachabilityFence(start);
    }
  }

  /** What the vendor's API calls its latest recording; valid until the next one, or its close. */
  public MemorySegment nativeHandle() {
    return marker.nativeHandle();
  }

  /** Waits for nothing, and changes no wait that was made already. Closing again does nothing. */
  @Override
  public void close() {
    Origin origin = marker.core.recorder.origin();
    marker.core.gate.run(() -> marker.close(origin));
  }

  @Override
  public String toString() {
    return "event " + name();
  }

  private <T> T inGate(Function<@Nullable Origin, T> body) {
    Origin origin = marker.core.recorder.origin();
    try {
      return marker.core.gate.call(() -> body.apply(origin));
    } finally {
      Reference.reachabilityFence(this);
    }
  }
}
