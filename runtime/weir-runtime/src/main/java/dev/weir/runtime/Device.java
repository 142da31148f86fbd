package dev.weir.runtime;

import dev.weir.base.process.CallSites;
import dev.weir.dump.Dump;
import dev.weir.dump.writer.Dumper;
import dev.weir.runtime.kernelcheck.CheckedContext;
import dev.weir.runtime.shake.InProcessScheduler;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import dev.weir.trace.process.ProcessTrace;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An open accelerator: the home of {@link Model}s, and the {@link Owner} of what is made from it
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
 * <p>If it is collected unclosed, it is reported on the {@code dev.weir.runtime} logger.
 */
public final class Device extends Owner {
  private Device(Core core) {
    super(core.root);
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
    return open(driver, index, tracer, InProcessScheduler.OF_PROCESS);
  }

  static Device open(Driver driver, int index, Tracer tracer, @Nullable InProcessScheduler shaker) {
    Objects.requireNonNull(tracer, "tracer");
    int count = driver.devices().size();
    if (index < 0 || index >= count) {
      throw new DeviceException(
          "there is no device %s:%s; that driver has %s, counted from 0"
              .formatted(driver.name(), index, count));
    }
    Context context = driver.open(index);
    if ("1".equals(System.getenv("WEIR_KERNEL_CHECK")) && !(context instanceof CheckedContext)) {
      context = new CheckedContext(context);
    }
    Device device;
    try {
      device = new Device(new Core(driver.name(), index, context, tracer, shaker));
    } catch (RuntimeException failure) {
      try (var _ = context) {
        throw failure;
      }
    }
    Leaks.OfOwner.watch(device, CallSites.callerLine());
    return device;
  }

  /** Every driver that is installed, with its devices or the reason that it has none here. */
  public static List<DriverStatus> drivers() {
    var drivers = new ArrayList<DriverStatus>();
    for (Driver driver : Drivers.all()) {
      try {
        drivers.add(new DriverStatus(driver.name(), driver.devices(), null));
      } catch (DeviceException absent) {
        drivers.add(new DriverStatus(driver.name(), List.of(), absent.getMessage()));
      }
    }
    drivers.sort(Comparator.comparing(DriverStatus::name));
    return drivers;
  }

  /** Its driver and index, as in {@code cpu:0}. */
  public String name() {
    return core.name;
  }

  /** The flags of its driver's own that a stream may have. */
  public Set<String> streamFlags() {
    return core.context.streamFlags();
  }

  /** Makes a model, which this device closes if nobody has by then. */
  public Model model(String name) {
    String site = CallSites.callerLine();
    return make(
        name,
        "a model",
        origin -> {
          String id = core.recorder.names.models.id(name);
          var model = new Model(this, new Holdings(core, id));
          core.models.add(model.holdings);
          Leaks.OfOwner.watch(model, site);
          if (origin != null) {
            core.recorder.emit(new TraceEvent.ModelCreate(id, origin));
          }
          return model;
        });
  }

  /** Where its streams' dumps go, and what counts the steps: at first, {@link Dump#current}. */
  public Dump dump() {
    return core.dumps.dumper();
  }

  /** Sends its streams' dumps elsewhere from now on. The dump stays the caller's to close. */
  public void dumpTo(Dump dump) {
    Objects.requireNonNull(dump, "dump");
    core.gate.run(() -> core.dumps.redirect((Dumper) dump));
  }

  /** The pool that its streams come from. */
  public StreamPool streamPool() {
    return new StreamPool(core);
  }

  /** The pool that its device buffers come from. */
  public MemoryPool memoryPool() {
    return new MemoryPool(core, core.memory);
  }

  /** The pool that its host buffers come from. */
  public MemoryPool hostMemoryPool() {
    return new MemoryPool(core, core.hostMemory);
  }
}
