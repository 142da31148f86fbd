package dev.weir.runtime;

import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.Timepoint;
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
  private final PendingWork leftByDefault = new PendingWork();
  private final PendingWork leftByBlocking = new PendingWork();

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

  /** The work on the other side that a command given to this stream now would follow. */
  PendingWork otherSide(Lane lane) {
    var work = new PendingWork();
    if (lane.kind == StreamKind.DEFAULT) {
      work.addAll(leftByBlocking);
      blocking.forEach(other -> work.add(other.progress, other.progress.lastTick()));
    } else if (lane.kind == StreamKind.BLOCKING) {
      work.addAll(leftByDefault);
      if (defaultLane != null) {
        work.add(defaultLane.progress, defaultLane.progress.lastTick());
      }
    }
    return work;
  }

  /** Forgets a destroyed stream, but for the work that the trace has it stand for. */
  void remove(Lane lane, PendingWork left) {
    if (defaultLane == lane) {
      defaultLane = null;
      leftByDefault.addAll(left);
    } else if (blocking.remove(lane)) {
      ahead.remove(lane);
      upToDate.remove(lane);
      leftByBlocking.addAll(left);
    }
  }

  /**
   * Holds a stream back as {@link #take} does, but for a sync or a free, which shares no failure.
   */
  void holdBack(Lane lane) {
    if (lane.isLegacy()) {
      followLeft(lane, otherSide(lane));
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

  void forEachBlocking(Consumer<Lane> action) {
    blocking.forEach(action);
  }

  /** Whether a sync on this stream would have nothing to wait for on other streams. */
  boolean isSettled(Lane lane) {
    return lane.kind != StreamKind.DEFAULT
        || (leftByBlocking.isDone()
            && blocking.stream().allMatch(other -> other.progress.isIdle()));
  }

  private static void follow(Lane later, Lane earlier) {
    Timepoint tail = earlier.progress.tail();
    try {
      later.progress.waitSharingFailure(tail);
    } finally {
      tail.release();
    }
  }

  private static void followLeft(Lane later, PendingWork left) {
    if (!left.isDone()) {
      left.forEach(later.progress::orderAfter);
    }
  }
}
