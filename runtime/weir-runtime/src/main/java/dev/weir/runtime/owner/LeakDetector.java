package dev.weir.runtime.owner;

import dev.weir.base.text.Units;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.guard.ReachabilityWatch;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.runtime.memory.MemoryUsageReport;
import dev.weir.trace.Space;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Logs a warning for each device, model or stream-ordered buffer that is garbage collected while it
 * is still open.
 *
 * <p>It releases nothing. The owner still does that when it is closed, and a wait at a moment that
 * the garbage collector chooses could hide a race.
 */
public final class LeakDetector {
  /** A device has no owner that could keep its watch reachable. */
  private static final Set<ReachabilityWatch> DEVICE_WATCHES = ConcurrentHashMap.newKeySet();

  private final DeviceLock lock;
  private final OwnerRegistry owners;

  public LeakDetector(DeviceLock lock, OwnerRegistry owners) {
    this.lock = lock;
    this.owners = owners;
  }

  /** Watches the program's handle for a device or a model, before another thread can close it. */
  public void watch(Object handle, ResourceSet owner, String callSite) {
    var watch = new OwnerWatch(handle, owner, callSite);
    owner.watch = watch;
    if (owner.status().isDevice()) {
      DEVICE_WATCHES.add(watch);
    }
  }

  /**
   * Watches the program's handle for a new buffer that is meant to be freed. It needs no lock: a
   * watch that races with the close of the buffer's owner reports nothing.
   */
  public void watch(Object handle, BufferAllocation allocation) {
    allocation.keep(new BufferWatch(handle, allocation));
  }

  static void stopWatching(ResourceSet owner) {
    if (owner.watch != null) {
      DEVICE_WATCHES.remove(owner.watch);
      owner.watch = null;
    }
  }

  private void report(Supplier<@Nullable String> describe) {
    String message = lock.<@Nullable String>call(describe);
    if (message != null) {
      System.getLogger("dev.weir.runtime").log(System.Logger.Level.WARNING, message);
    }
  }

  private final class OwnerWatch extends ReachabilityWatch {
    private final ResourceSet owner;
    private final String callSite;

    OwnerWatch(Object handle, ResourceSet owner, String callSite) {
      super(handle);
      this.owner = owner;
      this.callSite = callSite;
    }

    @Override
    protected void collected() {
      DEVICE_WATCHES.remove(this);
      report(this::describe);
    }

    private @Nullable String describe() {
      OwnerStatus status = owner.status();
      if (status.isClosed()) {
        return null;
      }
      List<ResourceSet> kept = owners.withDependents(owner);
      return "%s, made at %s, was collected without being closed. %s it keeps %s, %s%s"
          .formatted(
              status,
              callSite,
              status.isDevice()
                  ? "Until the process ends"
                  : "Until " + status.device() + " is closed",
              Units.count(
                  kept.stream().mapToInt(each -> each.streams().streams().size()).sum(), "stream"),
              Units.count(kept.stream().mapToInt(each -> each.graphs().count()).sum(), "graph"),
              MemoryUsageReport.format(
                  " and:",
                  kept.stream().map(ResourceSet::memory).toList(),
                  EnumSet.allOf(Space.class)));
    }
  }

  private final class BufferWatch extends ReachabilityWatch {
    private final BufferAllocation allocation;

    BufferWatch(Object handle, BufferAllocation allocation) {
      super(handle);
      this.allocation = allocation;
    }

    @Override
    protected void collected() {
      report(this::describe);
    }

    private @Nullable String describe() {
      if (allocation.isClosed() || allocation.owner().isClosed()) {
        return null;
      }
      return "buffer %s, %s, was collected without being freed. It keeps %s until %s is closed"
          .formatted(
              allocation.id(),
              allocation.describeCreation(),
              Units.size(allocation.bytes()),
              allocation.owner());
    }
  }
}
