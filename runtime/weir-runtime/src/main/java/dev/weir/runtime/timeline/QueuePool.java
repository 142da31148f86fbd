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
 * Pools a device's queues, which the public API calls physical streams, and chooses one for each
 * logical stream. Guarded by the device's lock.
 */
public final class QueuePool {
  private static final int MAX_DEFAULT_SPREAD = 32;

  private static final Comparator<PooledQueue> LEAST_LOADED =
      Comparator.comparing(PooledQueue::hasOrphanedWork)
          .thenComparingLong(PooledQueue::tasks)
          .thenComparingInt(candidate -> candidate.leases.size());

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

  /** The most queues that it will hold. */
  public int limit() {
    return limit;
  }

  /** How many queues of one kind it creates before models share them. */
  public int spread() {
    // By default one kind cannot take so many that none is left for the others.
    return spread > 0 ? spread : Math.clamp(limit / 8, 1, MAX_DEFAULT_SPREAD);
  }

  /** Whether queues are shared, and kept when idle. */
  public boolean reuses() {
    return reuse;
  }

  /** Changes the limit, up to the driver's own. Queues that are in use stay. */
  public void setLimit(int streams) {
    limit = Math.min(streams, context.streamLimit());
    destroySurplus();
  }

  public void setSpread(int streams) {
    spread = streams;
    destroySurplus();
  }

  public void setReuse(boolean on) {
    reuse = on;
    destroySurplus();
  }

  /** Leases an idle queue, or else a new one up to the spread, or else the least loaded one. */
  public QueueLease lease(QueueLease.Holder holder, String stream, StreamOptions options) {
    releaseFinishedOrphans();
    var key = PooledQueue.SharingKey.of(options);
    boolean exclusive = options.isExclusive() || holder.model() == null || !reuse;
    PooledQueue leastLoaded = null;
    int shareable = 0;
    for (PooledQueue candidate : pooled) {
      if (!candidate.key.equals(key) || candidate.exclusive) {
        continue;
      }
      shareable++;
      if ((candidate.leases.isEmpty() || (!exclusive && candidate.isShareableWith(holder)))
          && (leastLoaded == null || LEAST_LOADED.compare(candidate, leastLoaded) < 0)) {
        leastLoaded = candidate;
      }
    }
    PooledQueue chosen = leastLoaded;
    if (chosen == null
        || (!chosen.leases.isEmpty() && (shareable < spread() || chosen.hasOrphanedWork()))) {
      chosen = create(key, leastLoaded, holder, stream);
    }
    chosen.exclusive = exclusive;
    return new QueueLease(chosen, holder, stream, options.tasks());
  }

  /** Leases a queue that someone else created. It does not enter the pool. */
  public QueueLease wrap(QueueLease.Holder holder, String stream, MemorySegment handle) {
    return wrap(holder, stream, context.wrapQueue(handle));
  }

  /** Leases an in-order queue that is closed with the lease. It does not enter the pool. */
  public QueueLease wrap(QueueLease.Holder holder, String stream, CommandQueue queue) {
    var key = PooledQueue.SharingKey.of(StreamOptions.of(StreamKind.INDEPENDENT));
    return new QueueLease(new PooledQueue(++lastId, key, queue, true), holder, stream, 0);
  }

  /**
   * Ends a lease if its work is known to be complete. Otherwise the lease becomes an orphan, which
   * {@link #releaseFinishedOrphans} ends later.
   */
  public void release(QueueLease lease) {
    StreamTimeline timeline = lease.timeline;
    if (!timeline.isKnownComplete(timeline.lastTick())) {
      lease.orphaned = true;
      orphaned.add(lease);
      return;
    }
    PooledQueue candidate = timeline.pooledQueue;
    orphaned.remove(lease);
    candidate.leases.remove(lease);
    candidate.lastSubmitter = candidate.lastSubmitter == timeline ? null : candidate.lastSubmitter;
    var failures = new FailureCollector();
    timeline.end(failures);
    if (candidate.leases.isEmpty()) {
      candidate.exclusive = false;
      if (!isWorthKeeping(candidate)) {
        failures.attempt(() -> destroy(candidate));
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

  /** Destroys the idle queues, and returns their number. */
  public int trim() {
    var failures = new FailureCollector();
    failures.attempt(this::releaseFinishedOrphans);
    List<PooledQueue> idle = idle();
    failures.attemptEach(idle, this::destroy);
    failures.throwIfAny();
    return idle.size();
  }

  /** Whether one of the pool's queues has this native handle. */
  public boolean hasHandle(MemorySegment handle) {
    return pooled.stream()
        .anyMatch(each -> each.queue.nativeHandle().address() == handle.address());
  }

  /** A snapshot of the pool's queues, oldest first. */
  public List<PhysicalStream> describe() {
    releaseFinishedOrphans();
    return pooled.stream().map(QueuePool::describe).toList();
  }

  /** A snapshot of a lease's queue. */
  public static PhysicalStream describe(QueueLease lease) {
    return describe(lease.timeline.pooledQueue);
  }

  private static PhysicalStream describe(PooledQueue candidate) {
    return new PhysicalStream(
        candidate.id,
        candidate.queue.id(),
        candidate.key.kind(),
        candidate.key.priority(),
        candidate.key.flags(),
        candidate.exclusive,
        candidate.leases.stream()
            .map(lease -> lease.holder.model())
            .filter(Objects::nonNull)
            .distinct()
            .toList(),
        candidate.leases.stream().filter(QueueLease::isStream).map(lease -> lease.stream).toList(),
        candidate.tasks());
  }

  /**
   * Creates a queue, and destroys idle ones to make room if it must. If that fails, it returns the
   * fallback, or with none, throws.
   */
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
          var candidate = new PooledQueue(++lastId, key, queue, false);
          pooled.add(candidate);
          return candidate;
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
    String prefix = "stream %s of %s cannot be made: ".formatted(stream, holder);
    if (refusal != null) {
      throw new DeviceException(
          prefix + refusal.getMessage() + "." + QueueUsageReport.of(pooled), refusal);
    }
    throw new DeviceException(
        prefix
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
    for (PooledQueue candidate : idle()) {
      if (!isWorthKeeping(candidate)) {
        failures.attempt(() -> destroy(candidate));
      }
    }
    failures.throwIfAny();
  }

  private List<PooledQueue> idle() {
    return pooled.stream().filter(candidate -> candidate.leases.isEmpty()).toList();
  }

  private void destroy(PooledQueue candidate) {
    pooled.remove(candidate);
    if (candidate.broken) {
      candidate.queue.closeByForce();
    } else {
      candidate.queue.close();
    }
  }
}
