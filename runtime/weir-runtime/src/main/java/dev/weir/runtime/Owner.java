package dev.weir.runtime;

import dev.weir.base.process.CallSites;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.QueueLease;
import dev.weir.runtime.timeline.Timepoint;
import dev.weir.tensor.DataType;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Model}, or a {@link Device} itself: it makes streams, events and buffers, and closes
 * those that are still open when it is closed. What one owner made may be used with what another
 * owner on the same device made.
 *
 * <p>Any thread may use it, and several at once, but not from inside a kernel, a stream's callback,
 * a host buffer's view or a trace listener. Misuse throws {@link IllegalArgumentException} or
 * {@link IllegalStateException} and changes nothing; what the device refuses throws {@link
 * DeviceException}. A call that races with {@link #close} is refused, or what it made is released.
 */
public abstract sealed class Owner implements AutoCloseable permits Device, Model {
  final Core core;
  final Holdings holdings;

  Owner(Holdings holdings) {
    this.holdings = holdings;
    core = holdings.core;
  }

  /** Makes an independent stream. */
  public final Stream stream(String name) {
    return stream(name, StreamOptions.STANDARD);
  }

  /** Makes an independent stream with a priority. */
  public final Stream stream(String name, Priority priority) {
    return stream(name, StreamOptions.STANDARD.withPriority(priority));
  }

  /**
   * Makes a stream of any kind, on a physical one from the {@link StreamPool}. A device has at most
   * one default stream at a time.
   *
   * @throws DeviceException at the device's limit, saying who holds the streams
   */
  public final Stream stream(String name, StreamOptions options) {
    Set<String> flags = core.context.streamFlags();
    if (!flags.containsAll(options.driverFlags())) {
      throw new IllegalArgumentException(
          "stream %s asks for the flags %s, but %s has only %s"
              .formatted(
                  name, new TreeSet<>(options.driverFlags()), core.root, new TreeSet<>(flags)));
    }
    return make(
        name,
        "a stream",
        origin -> {
          core.legacy.requireRoomFor(options.kind());
          String id = core.recorder.names.streams.id(name);
          QueueLease lease = core.leases.lease(holdings.holder, id, options);
          return new Stream(this, new Lane(holdings, name, id, options, lease, origin));
        });
  }

  /** Makes an event that can be recorded any number of times. */
  public final Event event(String name) {
    return make(
        name,
        "an event",
        origin -> {
          var marker = new Marker(holdings, core.recorder.names.events.id(name), null);
          holdings.markers.add(marker);
          if (origin != null) {
            core.recorder.emit(new TraceEvent.EventCreate(marker.id(), holdings.model, origin));
          }
          return new Event(marker);
        });
  }

  /**
   * Takes device memory for {@code length} elements from the pool, valid at once on every stream.
   * For memory that one stream needs for a while, {@link Stream#allocate} reuses more.
   */
  public final DeviceBuffer buffer(String name, DataType type, long length) {
    return new DeviceBuffer(allocate(core.memory, name, type, length), type, 0, length, null);
  }

  /** Takes pinned memory for {@code length} elements, which both the host and the device reach. */
  public final HostBuffer hostBuffer(String name, DataType type, long length) {
    return new HostBuffer(allocate(core.hostMemory, name, type, length), type, 0, length, null);
  }

  /** Loads a kernel now, so that its first launch on this owner's streams need not. */
  public final void load(Kernel kernel) {
    var _ =
        make(
            Objects.requireNonNull(kernel, "kernel").name(),
            "a kernel",
            _ -> holdings.load(kernel));
  }

  /**
   * Uses device memory that someone else allocated; on the CPU, any writable native segment that
   * all threads may reach. Closing the buffer waits for its commands and frees nothing.
   */
  public final DeviceBuffer wrapBuffer(
      String name, DataType type, long length, MemorySegment handle) {
    long bytes = bytes(name, type, length);
    return make(
        name,
        "a buffer",
        origin -> {
          var ground =
              new Ground.Wrapped(core.context.wrapMemory(handle, bytes), new PendingWork(), core.waits);
          var allocation = new Allocation(holdings, name, bytes, ground, origin);
          allocation.traceBirth(null, origin);
          return new DeviceBuffer(allocation, type, 0, length, null);
        });
  }

  /** Uses an in-order stream that someone else made. Closing it waits, and destroys nothing. */
  public final Stream wrapStream(String name, MemorySegment handle) {
    return make(
        name,
        "a stream",
        origin -> {
          // Under two names the sanitizer would take one stream for two, and see races between
          // them.
          for (Holdings owner : core.owners()) {
            for (Lane lane : owner.lanes) {
              if (lane.progress.queue().nativeHandle().address() == handle.address()) {
                throw new IllegalArgumentException("that handle is " + lane + " already; use that");
              }
            }
          }
          if (core.leases.hasHandle(handle)) {
            throw new IllegalArgumentException(
                "that handle is of a closed stream, and is the pool's again");
          }
          String id = core.recorder.names.streams.id(name);
          QueueLease lease = core.leases.wrap(holdings.holder, id, core.context.wrapQueue(handle));
          return new Stream(
              this,
              new Lane(holdings, name, id, StreamOptions.STANDARD.exclusive(), lease, origin));
        });
  }

  /**
   * Uses an event that someone else recorded. Waits for it are real, but order nothing in the
   * trace.
   */
  public final Event wrapEvent(String name, MemorySegment handle) {
    return make(
        name,
        "an event",
        _ -> {
          for (Holdings owner : core.owners()) {
            for (Marker marker : owner.markers) {
              if (marker.hasHandle(handle)) {
                throw new IllegalArgumentException(
                    "that handle is " + marker + " already; use that");
              }
            }
          }
          var marker =
              new Marker(
                  holdings, core.recorder.names.events.id(name), core.context.wrapFence(handle));
          holdings.markers.add(marker);
          return new Event(marker);
        });
  }

  /**
   * Waits for all that its streams have been given; for a device, its models' streams too. An
   * interrupt does not end the wait.
   *
   * @throws DeviceException if any of that work failed
   */
  public final void synchronize() {
    Origin origin = core.recorder.origin();
    core.gate.run(
        () -> {
          holdings.requireOpen();
          core.requireNoCapture("synchronize", holdings);
          try (HostWaits.Wait wait = core.waits.begin(origin)) {
            if (holdings.model == null) {
              wait.coverDevice();
            }
            for (Holdings owner : holdings.model == null ? core.owners() : List.of(holdings)) {
              owner.lanes.forEach(lane -> lane.addTo(wait));
              owner.remains.addTo(wait);
            }
            core.rethrow(wait.finish(Timepoint::isAborted));
          }
        });
  }

  /** Whether its close has begun. */
  public final boolean isClosed() {
    return holdings.closer != null;
  }

  /**
   * Releases all that it owns, each thing exactly once, in this order:
   *
   * <ol>
   *   <li>it refuses new work and new resources;
   *   <li>a device closes its models, newest first;
   *   <li>it waits for its streams' work and its graphs' replays, and gives the streams back;
   *   <li>a model runs its {@link Model#onClose destroy callbacks};
   *   <li>it closes its graphs, buffers, values, events and kernels.
   * </ol>
   *
   * One failure stops nothing else: the first is thrown in the end, with the others suppressed.
   * Closing again does nothing, but waits for a close that another thread is making.
   *
   * @throws DeviceException if work failed and no call has thrown that yet, or a release failed
   */
  @Override
  public final void close() {
    try {
      Teardown.close(holdings, CallSites.callerLine());
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  @Override
  public final String toString() {
    return holdings.toString();
  }

  final <T> T make(String name, String what, Function<@Nullable Origin, T> maker) {
    Names.require(name, what);
    Origin origin = core.recorder.origin();
    return core.gate.call(
        () -> {
          holdings.requireOpen();
          return maker.apply(origin);
        });
  }

  static long bytes(String name, DataType type, long length) {
    Names.require(name, "a buffer");
    requireReal(type, name);
    if (length < 0 || Math.multiplyHigh(length, 2L * type.bytes()) != 0) {
      throw new IllegalArgumentException(
          "buffer " + name + " cannot have " + length + " elements of " + type);
    }
    return length * type.bytes();
  }

  static void requireReal(DataType type, String name) {
    if (Objects.requireNonNull(type, "type").isComplex()) {
      throw new IllegalArgumentException(
          "`"
              + name
              + "` cannot be of "
              + type
              + ", which is for tensors only; use two floats for each element");
    }
  }

  private Allocation allocate(Allocator pool, String name, DataType type, long length) {
    long bytes = bytes(name, type, length);
    return make(name, "a buffer", origin -> pool.allocate(holdings, null, name, bytes, origin));
  }
}
