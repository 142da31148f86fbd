package dev.weir.runtime;

import dev.weir.runtime.shake.InProcessScheduler;
import dev.weir.runtime.shake.ShakenContext;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.timeline.QueuePool;
import dev.weir.trace.Space;
import dev.weir.trace.Tracer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What a device and all that is made from it share. The collections are guarded by the gate.
 * Nothing here refers to a {@link Device} or a {@link Model}, so that a dropped one can be noticed.
 */
final class Core {
  final String driver;
  final String name;
  final Context context;
  final int queueDepth;
  final Recorder recorder;
  final Gate gate;
  final HostWaits waits;
  final LegacyOrder legacy = new LegacyOrder();
  final QueuePool leases;
  final Programs programs;
  final Allocator memory;
  final Allocator hostMemory;
  final Dumps dumps;

  /** What is made from the device itself. */
  final Holdings root;

  final SequencedSet<Holdings> models = new LinkedHashSet<>();
  final Map<Thread, Capture> captures = new HashMap<>();

  private final @Nullable InProcessScheduler shaker;
  private final Set<DeviceException> thrown = Collections.newSetFromMap(new WeakHashMap<>());

  Core(
      String driver,
      int index,
      Context device,
      Tracer tracer,
      @Nullable InProcessScheduler shaker) {
    this.driver = driver;
    this.shaker = shaker;
    context = shaker == null ? device : new ShakenContext(device, shaker);
    queueDepth = context.queueDepth();
    name = driver + ":" + index;
    leases = new QueuePool(name, context);

    memory = new Allocator(this, device, Space.DEVICE);
    hostMemory = new Allocator(this, device, Space.HOST);
    recorder = new Recorder(tracer, index, shaker);
    gate = new Gate(name, recorder, shaker);
    programs = new Programs(context, gate);
    waits = new HostWaits(recorder, gate);
    dumps = new Dumps(this, index);
    root = new Holdings(this, null);
  }

  /** The device itself, and then its models. */
  List<Holdings> owners() {
    var owners = new ArrayList<>(List.of(root));
    owners.addAll(models);
    return owners;
  }

  /** Answers the program's question whether some work is complete. Call it outside the gate. */
  boolean query(BooleanSupplier question) {
    return shaker == null ? question.getAsBoolean() : shaker.query(question);
  }

  /** The capture that this thread is making. */
  @Nullable Capture capture() {
    return captures.isEmpty() ? null : captures.get(Thread.currentThread());
  }

  /** Refuses a call that waits for work, or asks about it, since captured work does not run. */
  void requireNoCapture(String verb, Object what) {
    Capture capture = capture();
    if (capture != null) {
      throw capture.refusal(verb, what);
    }
  }

  /** Throws a stream's failure anew, so that its stack shows who learned of it. */
  void rethrow(@Nullable DeviceException failure) {
    if (failure != null) {
      thrown.add(failure);
      throw new DeviceException(failure.getMessage(), failure);
    }
  }

  /** A close reports only what nobody has heard of, so that a handled failure stays handled. */
  void rethrowIfNew(@Nullable DeviceException failure) {
    if (failure != null && !thrown.contains(failure)) {
      rethrow(failure);
    }
  }

  void requireOwn(Core other, Object what) {
    if (other != this) {
      String owner = other.name.equals(name) ? "another opening of device " : "device ";
      throw new IllegalArgumentException(
          what + " belongs to " + owner + other.name + ", and cannot be used on " + name);
    }
  }
}
