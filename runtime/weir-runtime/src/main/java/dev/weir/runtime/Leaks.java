package dev.weir.runtime;

import dev.weir.base.text.Units;
import dev.weir.runtime.guard.ReachabilityWatch;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Reports what the program dropped without closing. It releases nothing: the owner still does that,
 * and a wait at a moment of the collector's choosing would hide races.
 */
final class Leaks {
  private Leaks() {}

  /** A device or a model, with all that it owns. */
  static final class OfOwner extends ReachabilityWatch {
    /** A device has no owner to keep its watch reachable. */
    private static final Set<ReachabilityWatch> DEVICES = ConcurrentHashMap.newKeySet();

    private final Holdings owner;
    private final String site;

    private OfOwner(Owner handle, String site) {
      super(handle);
      owner = handle.holdings;
      this.site = site;
    }

    static void watch(Owner handle, String site) {
      var watch = new OfOwner(handle, site);
      handle.holdings.watch = watch;
      if (handle.holdings.model == null) {
        DEVICES.add(watch);
      }
    }

    static void forget(Holdings device) {
      if (device.watch != null) {
        DEVICES.remove(device.watch);
      }
    }

    @Override
    protected void collected() {
      DEVICES.remove(this);
      reportIfAny(owner.core, this::describe);
    }

    private @Nullable String describe() {
      if (owner.closer != null) {
        return null;
      }
      List<Holdings> owners = owner.model == null ? owner.core.owners() : List.of(owner);
      return "%s, made at %s, was collected without being closed. %s it keeps %s, %s%s"
          .formatted(
              owner,
              site,
              owner.model == null
                  ? "Until the process ends"
                  : "Until " + owner.core.root + " is closed",
              Units.count(owners.stream().mapToInt(each -> each.lanes.size()).sum(), "stream"),
              Units.count(owners.stream().mapToInt(each -> each.graphs.size()).sum(), "graph"),
              MemoryHolders.of(owners, _ -> true, " and:"));
    }
  }

  /**
   * A buffer from {@link Stream#allocate}, which unlike its owner's others is meant to be freed.
   */
  static final class OfBuffer extends ReachabilityWatch {
    private final Allocation allocation;

    OfBuffer(Buffer handle, Allocation allocation) {
      super(handle);
      this.allocation = allocation;
    }

    @Override
    protected void collected() {
      reportIfAny(allocation.core, this::describe);
    }

    private @Nullable String describe() {
      if (allocation.isClosed() || allocation.owner.closer != null) {
        return null;
      }
      return "buffer %s, %s, was collected without being freed. It keeps %s until %s is closed"
          .formatted(
              allocation.id(), allocation.madeAt(), Units.size(allocation.bytes), allocation.owner);
    }
  }

  private static void reportIfAny(Core core, Supplier<@Nullable String> describe) {
    String message;
    core.gate.enter();
    try {
      message = describe.get();
    } finally {
      core.gate.leave();
    }
    if (message != null) {
      System.getLogger("dev.weir.runtime").log(System.Logger.Level.WARNING, message);
    }
  }
}
