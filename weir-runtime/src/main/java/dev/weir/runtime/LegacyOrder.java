package dev.weir.runtime;

import dev.weir.runtime.stream.Backlog;
import dev.weir.runtime.stream.Point;
import dev.weir.trace.StreamKind;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Consumer;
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

  // What aborted streams still run. The rule holds for that too, but their failure is theirs.
  private final Backlog leftByDefault = new Backlog();
  private final Backlog leftByBlocking = new Backlog();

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

  /** Forgets a destroyed stream. */
  void remove(Lane lane) {
    if (defaultLane == lane) {
      defaultLane = null;
      leftByDefault.add(lane.progress, lane.progress.given());
    } else if (blocking.remove(lane)) {
      ahead.remove(lane);
      upToDate.remove(lane);
      leftByBlocking.add(lane.progress, lane.progress.given());
    }
  }

  /** Makes a stream that is about to be given something follow the other side. */
  void take(Lane lane) {
    if (lane.kind == StreamKind.DEFAULT) {
      followLeft(lane, leftByBlocking);
      ahead.forEach(other -> follow(lane, other));
      ahead.clear();
      upToDate.clear();
    } else if (lane.kind == StreamKind.BLOCKING) {
      followLeft(lane, leftByDefault);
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
        || (leftByBlocking.isDone()
            && blocking.stream().allMatch(other -> other.progress.isIdle()));
  }

  private static void follow(Lane later, Lane earlier) {
    use(earlier.progress.tail(), later.progress::await);
  }

  private static void followLeft(Lane later, Backlog left) {
    if (!left.isDone()) {
      left.forEach((progress, tick) -> use(progress.pointPast(tick), later.progress::holdBack));
    }
  }

  private static void use(Point point, Consumer<Point> action) {
    try {
      action.accept(point);
    } finally {
      point.release();
    }
  }
}
