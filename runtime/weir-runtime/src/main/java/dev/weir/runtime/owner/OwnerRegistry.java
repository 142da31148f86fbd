package dev.weir.runtime.owner;

import dev.weir.runtime.memory.CachingAllocator;
import dev.weir.runtime.memory.OwnedMemory;
import dev.weir.runtime.stream.EventState;
import dev.weir.runtime.stream.StreamState;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The owners on a device: the device itself, and then its open models. Guarded by its lock. */
public final class OwnerRegistry implements CachingAllocator.DeviceUsage {
  private final Set<ResourceSet> owners = new LinkedHashSet<>();

  public void add(ResourceSet owner) {
    owners.add(owner);
  }

  /** A model alone, or the device with all its models. */
  public List<ResourceSet> withDependents(ResourceSet owner) {
    return owner.status().isDevice() ? List.copyOf(owners) : List.of(owner);
  }

  /** The streams of every owner. */
  public List<StreamState> streams() {
    return owners.stream().flatMap(owner -> owner.streams().streams().stream()).toList();
  }

  /** The events of every owner. */
  public List<EventState> events() {
    return owners.stream().flatMap(owner -> owner.streams().events().stream()).toList();
  }

  @Override
  public List<OwnedMemory> memoryOfOwners() {
    return owners.stream().map(ResourceSet::memory).toList();
  }

  /** A query of any queue throws the failure of a device that has failed. */
  @Override
  public void throwIfDeviceFailed() {
    streams().stream().findAny().ifPresent(stream -> stream.timeline().queue().isIdle());
  }

  /** The models that have not been released, oldest first. */
  List<ResourceSet> models() {
    return owners.stream().filter(owner -> !owner.status().isDevice()).toList();
  }

  void remove(ResourceSet model) {
    owners.remove(model);
  }
}
