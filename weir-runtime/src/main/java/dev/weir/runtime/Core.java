package dev.weir.runtime;

import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Program;
import dev.weir.trace.Tracer;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/** What a device and all that is made from it share. The collections are guarded by the gate. */
final class Core {
  final String driver;
  final String name;
  final Context context;
  final Recorder recorder;
  final Gate gate;
  final HostWaits waits;
  final LegacyOrder legacy = new LegacyOrder();
  final Allocations allocations;
  final Set<Lane> lanes = new LinkedHashSet<>();
  final Set<Marker> markers = new LinkedHashSet<>();

  private final Map<Kernel, Program> programs = new HashMap<>();
  private final Set<DeviceException> thrown = Collections.newSetFromMap(new WeakHashMap<>());

  Core(String driver, int index, Context context, Tracer tracer) {
    this.driver = driver;
    this.context = context;
    name = driver + ":" + index;
    recorder = new Recorder(tracer, index);
    gate = new Gate(name, recorder);
    waits = new HostWaits(recorder, gate);
    allocations = new Allocations(gate);
  }

  Program load(Kernel kernel) {
    return programs.computeIfAbsent(kernel, context::load);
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
