package dev.weir.runtime;

import dev.weir.runtime.spi.Fence;
import dev.weir.trace.StreamKind;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * CUDA's rule for the default stream, for any driver: it and the blocking streams follow all that
 * the other has been given. Guarded by the gate.
 */
final class LegacyOrder {
  private @Nullable Lane defaultLane;
  private final Set<Lane> blocking = new LinkedHashSet<>();

  // Blocking streams that have been given more than the default one follows, and the reverse.
  private final Set<Lane> ahead = new LinkedHashSet<>();
  private final Set<Lane> upToDate = new LinkedHashSet<>();

  void requireRoomFor(StreamKind kind) {
    if (kind == StreamKind.DEFAULT && defaultLane != null) {
      throw new IllegalStateException(
          "a device has one default stream, and " + defaultLane.id + " is it");
    }
  }

  void add(Lane lane) {
    if (lane.kind == StreamKind.DEFAULT) {
      defaultLane = lane;
    } else if (lane.kind == StreamKind.BLOCKING) {
      blocking.add(lane);
    }
  }

  /** Forgets a stream that has drained. */
  void remove(Lane lane) {
    defaultLane = defaultLane == lane ? null : defaultLane;
    blocking.remove(lane);
    ahead.remove(lane);
    upToDate.remove(lane);
  }

  /** Makes a stream that is about to be given something follow the other side. */
  void take(Lane lane) {
    if (lane.kind == StreamKind.DEFAULT) {
      ahead.forEach(other -> follow(lane, other));
      ahead.clear();
      upToDate.clear();
    } else if (lane.kind == StreamKind.BLOCKING) {
      if (defaultLane != null && !upToDate.contains(lane)) {
        follow(lane, defaultLane);
      }
      upToDate.add(lane);
      ahead.add(lane);
    }
  }

  /** Whether a sync on this stream would have nothing to wait for on other streams. */
  boolean isSettled(Lane lane) {
    return lane.kind != StreamKind.DEFAULT
        || blocking.stream().allMatch(other -> other.queue.isIdle());
  }

  private static void follow(Lane later, Lane earlier) {
    try (Fence fence = earlier.queue.mark()) {
      later.queue.await(fence);
    }
  }
}
