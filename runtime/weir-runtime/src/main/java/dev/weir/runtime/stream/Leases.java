package dev.weir.runtime.stream;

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
public final class Leases {
  private static final int MOST_SPREAD = 32;

  private static final Comparator<Physical> LIGHTEST =
      Comparator.comparing(Physical::isClogged)
          .thenComparingLong(Physical::tasks)
          .thenComparingInt(physical -> physical.leases.size());

  private final String device;
  private final Context context;
  private final Set<Physical> pooled = new LinkedHashSet<>();
  private final Set<Lease> lingering = new LinkedHashSet<>();
  private int limit;
  private int spread;
  private boolean reuse = true;
  private int lastId;

  /** Starts empty, with the driver's own limit. */
  public Leases(String device, Context context) {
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
    return spread > 0 ? spread : Math.clamp(limit / 8, 1, MOST_SPREAD);
  }

  /** Whether physical streams are shared and kept. */
  public boolean reuses() {
    return reuse;
  }

  /** Changes the limit, which the driver's own caps. Streams that are in use stay. */
  public void setLimit(int streams) {
    limit = Math.min(streams, context.streamLimit());
    tidy();
  }

  /** Changes the spread. */
  public void setSpread(int streams) {
    spread = streams;
    tidy();
  }

  /** Switches sharing and keeping on or off. */
  public void setReuse(boolean on) {
    reuse = on;
    tidy();
  }

  /** Prefers an idle stream, then a new one up to the spread, then the lightest of the others. */
  public Lease lease(Lease.Holder holder, String stream, StreamOptions options) {
    reap();
    var key = Physical.Key.of(options);
    boolean exclusive = options.isExclusive() || holder.model() == null || !reuse;
    Physical lightest = null;
    int shareable = 0;
    for (Physical physical : pooled) {
      if (!physical.key.equals(key) || physical.exclusive) {
        continue;
      }
      shareable++;
      if ((physical.leases.isEmpty() || (!exclusive && physical.isOpenTo(holder)))
          && (lightest == null || LIGHTEST.compare(physical, lightest) < 0)) {
        lightest = physical;
      }
    }
    Physical chosen = lightest;
    if (chosen == null
        || (!chosen.leases.isEmpty() && (shareable < spread() || chosen.isClogged()))) {
      chosen = create(key, lightest, holder, stream);
    }
    chosen.exclusive = exclusive;
    return new Lease(chosen, holder, stream, options.tasks());
  }

  /** Adopts a stream that someone else made. */
  public Lease wrap(Lease.Holder holder, String stream, CommandQueue queue) {
    var key = Physical.Key.of(StreamOptions.of(StreamKind.INDEPENDENT));
    return new Lease(new Physical(++lastId, key, queue, true), holder, stream, 0);
  }

  /** Ends a lease: now if its work is known to be done, and otherwise once it is seen to be. */
  public void release(Lease lease) {
    Progress progress = lease.progress;
    if (!progress.isKnownPast(progress.given())) {
      lease.lingering = true;
      lingering.add(lease);
      return;
    }
    Physical physical = progress.physical;
    lingering.remove(lease);
    physical.leases.remove(lease);
    physical.lastGiver = physical.lastGiver == progress ? null : physical.lastGiver;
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
  public void reap() {
    var failures = new FailureCollector();
    for (Lease lease : List.copyOf(lingering)) {
      failures.attempt(lease.progress::poll);
      failures.attempt(() -> release(lease));
    }
    failures.throwIfAny();
  }

  /** Destroys the streams that nobody holds, and says how many those were. */
  public int trim() {
    var failures = new FailureCollector();
    failures.attempt(this::reap);
    List<Physical> idle = idle();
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
    reap();
    return pooled.stream().map(Leases::describe).toList();
  }

  /** The physical stream that a lease is on. */
  public static PhysicalStream describe(Lease lease) {
    return describe(lease.progress.physical);
  }

  private static PhysicalStream describe(Physical physical) {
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
        physical.leases.stream().filter(Lease::isStream).map(lease -> lease.stream).toList(),
        physical.tasks());
  }

  /** Makes a stream, if need be in place of idle ones; where it cannot, falls back or throws. */
  private Physical create(
      Physical.Key key, @Nullable Physical fallback, Lease.Holder holder, String stream) {
    DeviceException refusal = null;
    while (true) {
      if (pooled.size() < limit) {
        try {
          CommandQueue queue =
              context.createQueue(key.priority(), key.kind() == StreamKind.UNORDERED, key.flags());
          var physical = new Physical(++lastId, key, queue, false);
          pooled.add(physical);
          return physical;
        } catch (DeviceException failure) {
          refusal = failure;
        }
      }
      List<Physical> idle = idle();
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
      throw new DeviceException(asked + refusal.getMessage() + "." + Holders.of(pooled), refusal);
    }
    throw new DeviceException(
        asked
            + "device %s has its limit of %s streams, and none can be shared with it."
                .formatted(device, limit)
            + Holders.of(pooled));
  }

  private boolean isWorthKeeping(Physical idle) {
    return reuse
        && !idle.foreign
        && !idle.broken
        && pooled.size() <= limit
        && pooled.stream()
                .filter(each -> each.leases.isEmpty() && each.key.equals(idle.key))
                .count()
            <= spread();
  }

  private void tidy() {
    var failures = new FailureCollector();
    for (Physical physical : idle()) {
      if (!isWorthKeeping(physical)) {
        failures.attempt(() -> destroy(physical));
      }
    }
    failures.throwIfAny();
  }

  private List<Physical> idle() {
    return pooled.stream().filter(physical -> physical.leases.isEmpty()).toList();
  }

  private void destroy(Physical physical) {
    pooled.remove(physical);
    if (physical.broken) {
      physical.queue.closeByForce();
    } else {
      physical.queue.close();
    }
  }
}
