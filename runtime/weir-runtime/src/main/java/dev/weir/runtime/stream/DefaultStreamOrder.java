package dev.weir.runtime.stream;

import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.Timepoint;
import dev.weir.trace.StreamKind;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Applies CUDA's rule for the legacy default stream on any driver, with fences. The rule has two
 * sides: the default stream, and the blocking streams. Work on either side happens after all work
 * that was enqueued earlier on the other side. Guarded by the device's lock.
 */
final class DefaultStreamOrder {
  private @Nullable StreamState defaultStream;
  private final Set<StreamState> blocking = new LinkedHashSet<>();

  /** Blocking streams with work that the default stream has not waited for. */
  private final Set<StreamState> aheadOfDefault = new LinkedHashSet<>();

  /** Blocking streams that have waited for all the work of the default stream. */
  private final Set<StreamState> upToDate = new LinkedHashSet<>();

  // What aborted streams are still running. The rule orders it too, but its failure is not shared.
  private final PendingWork orphanedByDefault = new PendingWork();
  private final PendingWork orphanedByBlocking = new PendingWork();

  void requireRoomFor(StreamKind kind) {
    if (kind == StreamKind.DEFAULT && defaultStream != null) {
      throw new IllegalStateException(
          "a device has one default stream, and " + defaultStream.id() + " is it");
    }
  }

  void add(StreamState stream) {
    if (stream.kind() == StreamKind.DEFAULT) {
      defaultStream = stream;
    } else if (stream.kind() == StreamKind.BLOCKING) {
      blocking.add(stream);
    }
  }

  /** Removes a destroyed stream, and keeps its unfinished work. */
  void remove(StreamState stream, PendingWork unfinished) {
    if (defaultStream == stream) {
      defaultStream = null;
      orphanedByDefault.addAll(unfinished);
    } else if (blocking.remove(stream)) {
      aheadOfDefault.remove(stream);
      upToDate.remove(stream);
      orphanedByBlocking.addAll(unfinished);
    }
  }

  /** The work on the other side that happens before the stream's next command. */
  PendingWork otherSide(StreamState stream) {
    var work = new PendingWork();
    if (stream.kind() == StreamKind.DEFAULT) {
      work.addAll(orphanedByBlocking);
      blocking.forEach(other -> work.add(other.timeline(), other.timeline().lastTick()));
    } else if (stream.kind() == StreamKind.BLOCKING) {
      work.addAll(orphanedByDefault);
      if (defaultStream != null) {
        work.add(defaultStream.timeline(), defaultStream.timeline().lastTick());
      }
    }
    return work;
  }

  /** Makes a stream wait for the other side and share its failures, before it takes a command. */
  void beforeEnqueue(StreamState stream) {
    if (stream.kind() == StreamKind.DEFAULT) {
      orderAfter(stream, orphanedByBlocking);
      aheadOfDefault.forEach(other -> waitSharingFailure(stream, other));
      aheadOfDefault.clear();
      upToDate.clear();
    } else if (stream.kind() == StreamKind.BLOCKING) {
      orderAfter(stream, orphanedByDefault);
      if (defaultStream != null && !upToDate.contains(stream)) {
        waitSharingFailure(stream, defaultStream);
      }
      upToDate.add(stream);
      aheadOfDefault.add(stream);
    }
  }

  /** Makes a stream wait for the other side without sharing its failures, for a sync or a free. */
  void orderAfterOtherSide(StreamState stream) {
    if (stream.hasDefaultStreamRule()) {
      orderAfter(stream, otherSide(stream));
    }
  }

  void forEachBlocking(Consumer<StreamState> action) {
    blocking.forEach(action);
  }

  /** Whether a sync on this stream would have nothing to wait for on other streams. */
  boolean areOthersIdle(StreamState stream) {
    return stream.kind() != StreamKind.DEFAULT
        || (orphanedByBlocking.isDone()
            && blocking.stream().allMatch(other -> other.timeline().isIdle()));
  }

  private static void waitSharingFailure(StreamState later, StreamState earlier) {
    Timepoint tail = earlier.timeline().tail();
    try {
      later.timeline().waitSharingFailure(tail);
    } finally {
      tail.release();
    }
  }

  private static void orderAfter(StreamState later, PendingWork work) {
    if (!work.isDone()) {
      work.forEach(later.timeline()::orderAfter);
    }
  }
}
