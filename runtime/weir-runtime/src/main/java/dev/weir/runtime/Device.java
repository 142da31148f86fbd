package dev.weir.runtime;

import dev.weir.base.process.DefaultDevice;
import dev.weir.dump.Dump;
import dev.weir.runtime.device.DeviceAssembly;
import dev.weir.runtime.driver.InstalledDrivers;
import dev.weir.runtime.dump.DeviceDumper;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.spi.Driver;
import dev.weir.trace.Tracer;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * An open accelerator. It holds {@link Model}s, and is the {@link Owner} of what is created from it
 * directly.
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
 * <p>Whoever opens a device must close it, which closes everything on it. If it is garbage
 * collected while open, that is reported on the {@code dev.weir.runtime} logger. {@link Owner} says
 * which threads may use it, and which calls wait.
 */
public final class Device extends Owner {
  private final DeviceLock lock;
  private final DeviceDumper dumper;
  private final StreamPool streamPool;
  private final MemoryPool memoryPool;
  private final MemoryPool hostMemoryPool;
  private final Supplier<DeviceProperties> askDriver;

  /** Asked for on first use, to keep opening cheap. Threads that race here get equal ones. */
  private volatile @Nullable DeviceProperties properties;

  private Device(DeviceAssembly parts, Supplier<DeviceProperties> askDriver) {
    super(parts);
    this.askDriver = askDriver;
    OwnerStatus status = parts.resources.status();
    lock = parts.lock;
    dumper = parts.dumper;
    streamPool = new StreamPool(lock, status, parts.queues);
    memoryPool = new MemoryPool(lock, status, parts.deviceAllocator);
    hostMemoryPool = new MemoryPool(lock, status, parts.hostAllocator);
  }

  /**
   * Opens the device that {@code WEIR_DEVICE} names, as {@code weir run --device} sets it, or else
   * the CPU.
   */
  public static Device open() {
    return open(DefaultDevice.in(System.getenv()));
  }

  /** Opens a driver's first device, as in {@code cpu}, or another, as in {@code cpu:1}. */
  public static Device open(String name) {
    return open(name, Tracer.ofProcess());
  }

  /** Opens a device that traces to the caller's tracer, which {@code weir run} does not see. */
  public static Device open(String name, Tracer tracer) {
    InstalledDrivers.DeviceChoice choice = InstalledDrivers.find(name);
    return open(choice.driver(), choice.index(), tracer);
  }

  /** Opens a device of a driver that the caller created. */
  public static Device open(Driver driver, int index, Tracer tracer) {
    var device =
        new Device(DeviceAssembly.open(driver, index, tracer), () -> driver.properties(index));
    device.owners.warnIfDropped(device, device.resources);
    return device;
  }

  /** Every installed driver, with its devices or the reason that it has none on this machine. */
  public static List<DriverStatus> drivers() {
    return InstalledDrivers.statuses();
  }

  /** Its driver and index, as in {@code cpu:0}. */
  public String name() {
    return resources.status().device().name();
  }

  /**
   * Its description, memory, limits and types. This does not wait for the device's work, and also
   * answers after the close.
   *
   * @throws DeviceException if the driver fails to answer
   */
  public DeviceProperties properties() {
    DeviceProperties known = properties;
    if (known == null) {
      known = askDriver.get();
      properties = known;
    }
    return known;
  }

  /** The driver-specific flags that a stream may have. */
  public Set<String> streamFlags() {
    return streams.supportedFlags();
  }

  /** Creates a model. This device closes it if the program has not. */
  public Model model(String name) {
    Kernel.requireName(name, "a model");
    return owners.createModel(resources, name, owned -> new Model(this, owned));
  }

  /**
   * The dump that its streams write to, and that counts the steps. At first, {@link Dump#current}.
   */
  public Dump dump() {
    return dumper.dump();
  }

  /** Sends its streams' dumps to another dump from now on. The caller still has to close that. */
  public void dumpTo(Dump dump) {
    Objects.requireNonNull(dump, "dump");
    lock.run(() -> dumper.redirect(dump));
  }

  /** The pool that its streams come from. */
  public StreamPool streamPool() {
    return streamPool;
  }

  /** The pool that its device buffers come from. */
  public MemoryPool memoryPool() {
    return memoryPool;
  }

  /** The pool that its host buffers come from. */
  public MemoryPool hostMemoryPool() {
    return hostMemoryPool;
  }
}
