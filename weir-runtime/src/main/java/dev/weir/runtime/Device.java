package dev.weir.runtime;

import dev.weir.runtime.spi.Driver;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Memory;
import dev.weir.tensor.DataType;
import dev.weir.trace.Origin;
import dev.weir.trace.Space;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import dev.weir.trace.process.ProcessTrace;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * An open accelerator, and the owner of the streams, events and buffers that are made from it.
 *
 * {@snippet :
 * try (var device = Device.open()) {
 *   var stream = device.stream("main");
 *   var x = device.buffer("x", FLOAT32, 1024);
 *   stream.fill(x, 1);
 *   stream.synchronize();
 * }
 * }
 *
 * <p>Any thread may use it, and several at once, but not from inside a kernel, a callback, a host
 * buffer's view or a trace listener. Misuse throws {@link IllegalArgumentException} or {@link
 * IllegalStateException} and changes nothing; what the device refuses throws {@link
 * DeviceException}.
 */
public final class Device implements AutoCloseable {
  private final Core core;
  private boolean released;

  private Device(Core core) {
    this.core = core;
  }

  /**
   * Opens the device that {@code WEIR_DEVICE} names, as {@code weir run --device} sets it, or the
   * CPU.
   */
  public static Device open() {
    String name = System.getenv("WEIR_DEVICE");
    return open(name == null || name.isEmpty() ? "cpu" : name);
  }

  /** Opens a driver's first device, as in {@code cpu}, or another, as in {@code cpu:1}. */
  public static Device open(String name) {
    return open(name, ProcessTrace.tracer());
  }

  /** The same, tracing to a tracer of the caller's, which {@code weir run} does not see. */
  public static Device open(String name, Tracer tracer) {
    Drivers.Choice choice = Drivers.find(name);
    return open(choice.driver(), choice.index(), tracer);
  }

  /** Opens a device of a driver that the caller made. */
  public static Device open(Driver driver, int index, Tracer tracer) {
    Objects.requireNonNull(tracer, "tracer");
    int count = driver.devices().size();
    if (index < 0 || index >= count) {
      throw new DeviceException(
          "there is no device %s:%s; that driver has %s, counted from 0"
              .formatted(driver.name(), index, count));
    }
    return new Device(new Core(driver.name(), index, driver.open(index), tracer));
  }

  /** Its driver and index, as in {@code cpu:0}. */
  public String name() {
    return core.name;
  }

  /** The flags of its driver's own that a stream may have. */
  public Set<String> streamFlags() {
    return core.context.streamFlags();
  }

  /** Makes an independent stream. */
  public Stream stream(String name) {
    return stream(name, Priority.NORMAL);
  }

  /** Makes an independent stream with a priority. */
  public Stream stream(String name, Priority priority) {
    return stream(name, StreamOptions.of(StreamKind.INDEPENDENT).withPriority(priority));
  }

  /** Makes a stream of any kind. A device has at most one default stream at a time. */
  public Stream stream(String name, StreamOptions options) {
    if (!streamFlags().containsAll(options.driverFlags())) {
      throw new IllegalArgumentException(
          "stream %s asks for the flags %s, but %s has only %s"
              .formatted(
                  name, new TreeSet<>(options.driverFlags()), this, new TreeSet<>(streamFlags())));
    }
    return make(
        name,
        "a stream",
        origin -> {
          core.legacy.requireRoomFor(options.kind());
          var queue =
              core.context.createQueue(
                  options.priority(),
                  options.kind() == StreamKind.UNORDERED,
                  options.driverFlags());
          return new Stream(Lane.open(core, name, options.kind(), queue, origin), options);
        });
  }

  /** Makes an event that can be recorded any number of times. */
  public Event event(String name) {
    return make(
        name,
        "an event",
        origin -> {
          var marker = new Marker(core, core.recorder.names.id(Event.class, name), null);
          core.markers.add(marker);
          if (origin != null) {
            core.recorder.emit(new TraceEvent.EventCreate(marker.id(), null, origin));
          }
          return new Event(marker);
        });
  }

  /** Allocates device memory for {@code length} elements, valid at once on every stream. */
  public DeviceBuffer buffer(String name, DataType type, long length) {
    long bytes = bytes(name, type, length);
    return make(
        name,
        "a buffer",
        origin -> {
          Memory memory = core.allocations.obtain(() -> core.context.allocate(bytes));
          return new DeviceBuffer(
              adopt(name, memory, bytes, Space.DEVICE, false, origin), type, 0, length, true);
        });
  }

  /** Allocates memory for {@code length} elements that both the host and this device reach. */
  public HostBuffer hostBuffer(String name, DataType type, long length) {
    long bytes = bytes(name, type, length);
    return make(
        name,
        "a buffer",
        origin -> {
          HostMemory memory = core.allocations.obtain(() -> core.context.allocateHost(bytes));
          return new HostBuffer(
              adopt(name, memory, bytes, Space.HOST, false, origin), memory, type, 0, length, true);
        });
  }

  /**
   * Uses device memory that someone else allocated; on the CPU, any writable native segment that
   * all threads may reach. Closing the buffer waits for its commands and frees nothing.
   */
  public DeviceBuffer wrapBuffer(String name, DataType type, long length, MemorySegment handle) {
    long bytes = bytes(name, type, length);
    return make(
        name,
        "a buffer",
        origin -> {
          Memory memory = core.context.wrapMemory(handle, bytes);
          return new DeviceBuffer(
              adopt(name, memory, bytes, Space.DEVICE, true, origin), type, 0, length, true);
        });
  }

  /** Uses an in-order stream that someone else made. Closing it waits, and destroys nothing. */
  public Stream wrapStream(String name, MemorySegment handle) {
    return make(
        name,
        "a stream",
        origin -> {
          for (Lane lane : core.lanes) {
            if (lane.queue.nativeHandle().address() == handle.address()) {
              // Under two names the sanitizer would take one stream for two, and see races between
              // them.
              throw new IllegalArgumentException(
                  "that handle is stream " + lane.id + " already; use that");
            }
          }
          var options = StreamOptions.of(StreamKind.INDEPENDENT);
          return new Stream(
              Lane.open(core, name, options.kind(), core.context.wrapQueue(handle), origin),
              options);
        });
  }

  /**
   * Uses an event that someone else recorded. Waits for it are real, but order nothing in the
   * trace.
   */
  public Event wrapEvent(String name, MemorySegment handle) {
    return make(
        name,
        "an event",
        _ -> {
          for (Marker marker : core.markers) {
            if (marker.hasHandle(handle)) {
              throw new IllegalArgumentException(
                  "that handle is event " + marker.id() + " already; use that");
            }
          }
          var marker =
              new Marker(
                  core, core.recorder.names.id(Event.class, name), core.context.wrapFence(handle));
          core.markers.add(marker);
          return new Event(marker);
        });
  }

  /**
   * Waits for all that its streams have been given. An interrupt does not end the wait.
   *
   * @throws DeviceException if any of that work failed
   */
  public void synchronize() {
    Origin origin = core.recorder.origin();
    core.gate.run(
        () -> {
          core.gate.requireOpen();
          List<Lane> lanes = List.copyOf(core.lanes);
          var fences = new ArrayList<SharedFence>();
          lanes.forEach(lane -> fences.add(lane.markForSync()));
          var sync =
              origin == null ? null : new TraceEvent.DeviceSync(core.recorder.device, origin);
          DeviceException failure = core.waits.await(fences, sync, lanes, null);
          core.allocations.sweep();
          core.rethrow(failure);
        });
  }

  /**
   * Waits for its work, and then releases all that was made from it; one failure stops nothing
   * else. Closing again does nothing.
   *
   * @throws DeviceException if work failed and no call has thrown that yet
   */
  @Override
  public void close() {
    Origin origin = core.recorder.origin();
    core.gate.run(
        () -> {
          core.gate.close();
          var failures = new Failures();
          List.copyOf(core.lanes).forEach(lane -> failures.attempt(() -> lane.close(origin)));
          core.gate.awaitAllBack();
          if (!released) {
            released = true;
            List.copyOf(core.markers)
                .forEach(marker -> failures.attempt(() -> marker.close(origin)));
            core.allocations
                .open()
                .forEach(allocation -> failures.attempt(() -> allocation.close(origin)));
            failures.attempt(core.allocations::sweep);
            failures.attempt(core.context::close);
            core.recorder.names.releaseDevice(core.recorder.device);
          }
          failures.throwIfAny();
        });
  }

  @Override
  public String toString() {
    return "device " + name();
  }

  private <T> T make(String name, String what, Function<@Nullable Origin, T> maker) {
    Names.require(name, what);
    Origin origin = core.recorder.origin();
    return core.gate.call(
        () -> {
          core.gate.requireOpen();
          return maker.apply(origin);
        });
  }

  private Allocation adopt(
      String name,
      Memory memory,
      long bytes,
      Space space,
      boolean wrapped,
      @Nullable Origin origin) {
    var allocation =
        new Allocation(core, core.recorder.names.id(Buffer.class, name), memory, wrapped);
    core.allocations.add(allocation);
    if (origin != null) {
      core.recorder.emit(
          new TraceEvent.Alloc(
              allocation.id,
              bytes,
              null,
              memory.address(),
              core.context.usesHostAddresses() ? Space.HOST : space,
              core.recorder.device,
              null,
              origin));
    }
    return allocation;
  }

  private static long bytes(String name, DataType type, long length) {
    if (length < 0 || length > Long.MAX_VALUE / type.bytes()) {
      throw new IllegalArgumentException(
          "buffer " + name + " cannot have " + length + " elements of " + type);
    }
    return length * type.bytes();
  }
}
