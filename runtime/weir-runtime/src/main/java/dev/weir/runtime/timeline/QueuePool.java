package dev.weir.runtime.timeline;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.PhysicalStream;
import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Context;
import dev.weir.trace.StreamKind;
import java.lang.foreign.MemorySegment;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A device's physical streams, and the choice of one for each logical stream. Guarded by the gate.
 */
public final class QueuePool {
  private static final int MAX_DEFAULT_SPREAD = 32;

  private static final Comparator<PooledQueue> LEAST_LOADED =
      Comparator.comparing(PooledQueue::hasOrphanedWork)
          .thenComparingLong(PooledQueue::tasks)
          .thenComparingInt(physical -> physical.leases.size());

  private final String device;
  private final Context context;
  private final Set<PooledQueue> pooled = new LinkedHashSet<>();
  private final Set<QueueLease> orphaned = new LinkedHashSet<>();
  private int limit;
  private int spread;
  private boolean reuse = true;
  private int lastId;

  /** Starts empty, with the driver's own limit. */
  public QueuePool(String device, Context context) {
    this.device = device;
    this.context = context;
    limit = context.streamLimit();
  }

  /** The most physical streams that it will hold. */
  public int limit() {
    return limit;
  }

  /** How many physical streams of one kind it makes before models share them. */
  public int spread() {
    // By default one kind cannot take so many that none is left for the others.
    return spread > 0 ? spread : Math.clamp(limit / 8, 1, MAX_DEFAULT_SPREAD);
  }

  /** Whether physical streams are shared and kept. */
  public boolean reuses() {
    return reuse;
  }

  /** Changes the limit, which the driver's own caps. Streams that are in use stay. */
  public void setLimit(int streams) {
    limit = Math.min(streams, context.streamLimit());
    destroySurplus();
  }

  /** Changes the spread. */
  public void setSpread(int streams) {
    spread = streams;
    destroySurplus();
  }

  /** Switches sharing and keeping on or off. */
  public void setReuse(boolean on) {
    reuse = on;
    destroySurplus();
  }

  /** Prefers an idle stream, then a new one up to the spread, then the lightest of the others. */
  public QueueLease lease(QueueLease.Holder holder, String stream, StreamOptions options) {
    releaseFinishedOrphans();
    var key = PooledQueue.SharingKey.of(options);
    boolean exclusive = options.isExclusive() || holder.model() == null || !reuse;
    PooledQueue lightest = null;
    int shareable = 0;
    for (PooledQueue physical : pooled) {
      if (!physical.key.equals(key) || physical.exclusive) {
        continue;
      }
      shareable++;
      if ((physical.leases.isEmpty() || (!exclusive && physical.isShareableWith(holder)))
          && (lightest == null || LEAST_LOADED.compare(physical, lightest) < 0)) {
        lightest = physical;
      }
    }
    PooledQueue chosen = lightest;
    if (chosen == null
        || (!chosen.leases.isEmpty() && (shareable < spread() || chosen.hasOrphanedWork()))) {
      chosen = create(key, lightest, holder, stream);
    }
    chosen.exclusive = exclusive;
    return new QueueLease(chosen, holder, stream, options.tasks());
  }

  /** Adopts a stream that someone else made. */
  public QueueLease wrap(QueueLease.Holder holder, String stream, MemorySegment handle) {
    CommandQueue queue = context.wrapQueue(handle);
    var key = PooledQueue.SharingKey.of(StreamOptions.of(StreamKind.INDEPENDENT));
    return new QueueLease(new PooledQueue(++lastId, key, queue, true), holder, stream, 0);
  }

  /** Ends a lease: now if its work is known to be done, and otherwise once it is seen to be. */
  public void release(QueueLease lease) {
    StreamTimeline progress = lease.timeline;
    if (!progress.isKnownComplete(progress.lastTick())) {
      lease.orphaned = true;
      orphaned.add(lease);
      return;
    }
    PooledQueue physical = progress.pooledQueue;
    orphaned.remove(lease);
    physical.leases.remove(lease);
    physical.lastSubmitter = physical.lastSubmitter == progress ? null : physical.lastSubmitter;
    var failures = new FailureCollector();
    progress.end(failures);
    if (physical.leases.isEmpty()) {
      physical.exclusive = false;
      if (!isWorthKeeping(physical)) {
        failures.attempt(() -> destroy(physical));
      }
    }
    failures.throwIfAny();
  }

  /** Ends the leases of destroyed streams whose work is done. */
  public void releaseFinishedOrphans() {
    var failures = new FailureCollector();
    for (QueueLease lease : List.copyOf(orphaned)) {
      failures.attempt(lease.timeline::poll);
      failures.attempt(() -> release(lease));
    }
    failures.throwIfAny();
  }

  /** Destroys the streams that nobody holds, and says how many those were. */
  public int trim() {
    var failures = new FailureCollector();
    failures.attempt(this::releaseFinishedOrphans);
    List<PooledQueue> idle = idle();
    failures.attemptEach(idle, this::destroy);
    failures.throwIfAny();
    return idle.size();
  }

  /** Whether one of the pool's streams has this native handle. */
  public boolean hasHandle(MemorySegment handle) {
    return pooled.stream()
        .anyMatch(each -> each.queue.nativeHandle().address() == handle.address());
  }

  /** The pool's streams, oldest first. */
  public List<PhysicalStream> describe() {
    releaseFinishedOrphans();
    return pooled.stream().map(QueuePool::describe).toList();
  }

  /** The physical stream that a lease is on. */
  public static PhysicalStream describe(QueueLease lease) {
    return describe(lease.timeline.pooledQueue);
  }

  private static PhysicalStream describe(PooledQueue physical) {
    return new PhysicalStream(
        physical.id,
        physical.queue.id(),
        physical.key.kind(),
        physical.key.priority(),
        physical.key.flags(),
        physical.exclusive,
        physical.leases.stream()
            .map(lease -> lease.holder.model())
            .filter(Objects::nonNull)
            .distinct()
            .toList(),
        physical.leases.stream().filter(QueueLease::isStream).map(lease -> lease.stream).toList(),
        physical.tasks());
  }

  /** Makes a stream, if need be in place of idle ones; where it cannot, falls back or throws. */
  private PooledQueue create(
      PooledQueue.SharingKey key,
      @Nullable PooledQueue fallback,
      QueueLease.Holder holder,
      String stream) {
    DeviceException refusal = null;
    while (true) {
      if (pooled.size() < limit) {
        try {
          CommandQueue queue =
              context.createQueue(key.priority(), key.kind() == StreamKind.UNORDERED, key.flags());
          var physical = new PooledQueue(++lastId, key, queue, false);
          pooled.add(physical);
          return physical;
        } catch (DeviceException failure) {
          refusal = failure;
        }
      }
      List<PooledQueue> idle = idle();
      if (idle.isEmpty()) {
        break;
      }
      destroy(idle.getFirst());
    }
    if (fallback != null) {
      return fallback;
    }
    String asked = "stream %s of %s cannot be made: ".formatted(stream, holder);
    if (refusal != null) {
      throw new DeviceException(
          asked + refusal.getMessage() + "." + QueueUsageReport.of(pooled), refusal);
    }
    throw new DeviceException(
        asked
            + "device %s has its limit of %s streams, and none can be shared with it."
                .formatted(device, limit)
            + QueueUsageReport.of(pooled));
  }

  private boolean isWorthKeeping(PooledQueue idle) {
    return reuse
        && !idle.foreign
        && !idle.broken
        && pooled.size() <= limit
        && pooled.stream()
                .filter(each -> each.leases.isEmpty() && each.key.equals(idle.key))
                .count()
            <= spread();
  }

  private void destroySurplus() {
    var failures = new FailureCollector();
    for (PooledQueue physical : idle()) {
      if (!isWorthKeeping(physical)) {
        failures.attempt(() -> destroy(physical));
      }
    }
    failures.throwIfAny();
  }

  private List<PooledQueue> idle() {
    return pooled.stream().filter(physical -> physical.leases.isEmpty()).toList();
  }

  private void destroy(PooledQueue physical) {
    pooled.remove(physical);
    if (physical.broken) {
      physical.queue.closeByForce();
    } else {
      physical.queue.close();
    }
  }
}
