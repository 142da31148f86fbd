package dev.weir.runtime.owner;

import dev.weir.runtime.command.OwnedKernels;
import dev.weir.runtime.graph.OwnedGraphs;
import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.guard.ReachabilityWatch;
import dev.weir.runtime.memory.OwnedMemory;
import dev.weir.runtime.memory.ValueSlab;
import dev.weir.runtime.stream.OwnedStreams;
import java.util.LinkedHashSet;
import java.util.SequencedSet;
import org.jspecify.annotations.Nullable;

/**
 * Everything that one model, or the device itself, owns. {@link Teardown} releases it. Guarded by
 * the device's lock.
 *
 * <p>Nothing here refers to a {@code Model} or a {@code Device}, so {@link LeakDetector} can notice
 * when the program drops one.
 */
public final class ResourceSet {
  /** Whether its teardown has finished. */
  boolean released;

  /** Held because a watch fires only while it is reachable. */
  @Nullable ReachabilityWatch watch;

  private final OwnerStatus status;
  private final OwnedStreams streams;
  private final OwnedMemory memory;
  private final ValueSlab values;
  private final OwnedKernels kernels;
  private final OwnedGraphs graphs;
  private final SequencedSet<Runnable> destroyCallbacks = new LinkedHashSet<>();

  public ResourceSet(
      OwnerStatus status,
      OwnedStreams streams,
      OwnedMemory memory,
      ValueSlab values,
      OwnedKernels kernels) {
    this.status = status;
    this.streams = streams;
    this.memory = memory;
    this.values = values;
    this.kernels = kernels;
    graphs = new OwnedGraphs(status);
  }

  public OwnerStatus status() {
    return status;
  }

  public OwnedStreams streams() {
    return streams;
  }

  public OwnedMemory memory() {
    return memory;
  }

  public ValueSlab values() {
    return values;
  }

  public OwnedKernels kernels() {
    return kernels;
  }

  public OwnedGraphs graphs() {
    return graphs;
  }

  /** The callbacks that have not run yet, in the order in which they were added. */
  public SequencedSet<Runnable> destroyCallbacks() {
    return destroyCallbacks;
  }
}
