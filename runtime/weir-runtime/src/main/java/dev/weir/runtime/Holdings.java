package dev.weir.runtime;

import dev.weir.runtime.guard.ReachabilityWatch;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.timeline.QueueLease;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * All that one model, or the device itself, owns. {@link Teardown} ends it. Guarded by the gate.
 */
final class Holdings {
  final Core core;

  /** Its id in the trace, or null for the device itself. */
  final @Nullable String model;

  final QueueLease.Holder holder;
  final Set<Lane> lanes = new LinkedHashSet<>();
  final Set<Marker> markers = new LinkedHashSet<>();
  final Set<Replayer> graphs = new LinkedHashSet<>();
  final Set<Reserve> reserves = new LinkedHashSet<>();
  final Map<Kernel, Program> programs = new HashMap<>();
  final SequencedSet<Runnable> callbacks = new LinkedHashSet<>();
  final Remains remains;

  /** The thread that is closing it, or has closed it. */
  volatile @Nullable Thread closer;

  boolean released;
  String closedAt = "";

  /** Held here only so that it stays reachable. */
  @Nullable ReachabilityWatch watch;

  /** The open allocations are a list of their own links, since a set would double their cost. */
  private @Nullable Allocation newest;

  Holdings(Core core, @Nullable String model) {
    this.core = core;
    this.model = model;
    holder = new QueueLease.Holder(model);
    remains = new Remains(core);
  }

  void requireOpen() {
    if (closer != null) {
      throw new IllegalStateException(this + " is closed" + closedAt);
    }
  }

  /** It may let go of the gate, but is still open when it returns. */
  Program load(Kernel kernel) {
    Program program = programs.get(kernel);
    if (program == null) {
      program = core.programs.acquire(kernel);
      if (closer != null || programs.putIfAbsent(kernel, program) != null) {
        core.programs.release(kernel);
        requireOpen();
      }
    }
    return program;
  }

  void add(Allocation allocation) {
    if (newest != null) {
      newest.newer = allocation;
      allocation.older = newest;
    }
    newest = allocation;
  }

  void remove(Allocation allocation) {
    if (allocation.older != null) {
      allocation.older.newer = allocation.newer;
    }
    if (allocation.newer != null) {
      allocation.newer.older = allocation.older;
    } else {
      newest = allocation.older;
    }
    allocation.older = null;
    allocation.newer = null;
  }

  /** Its open allocations, newest first. */
  List<Allocation> allocations() {
    var open = new ArrayList<Allocation>();
    for (Allocation each = newest; each != null; each = each.older) {
      open.add(each);
    }
    return open;
  }

  @Override
  public String toString() {
    return model == null ? "device " + core.name : "model " + model;
  }
}
