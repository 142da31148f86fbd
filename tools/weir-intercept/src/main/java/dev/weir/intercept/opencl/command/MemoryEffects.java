package dev.weir.intercept.opencl.command;

import dev.weir.intercept.opencl.memory.MappedRegion;
import dev.weir.intercept.opencl.memory.MemoryObject;
import dev.weir.intercept.opencl.memory.RegionAccess;
import dev.weir.intercept.opencl.memory.ResolvedPointer;
import dev.weir.intercept.opencl.queue.QueueObject;
import dev.weir.intercept.translate.RecordedCall;
import dev.weir.intercept.translate.StridedRegion;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.Origin;
import dev.weir.trace.StridedAccess;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** What a command does to memory, apart from the queue that it runs on and what it waits for. */
public final class MemoryEffects {
  /** What a command changes besides the contents of memory, as a map or a free does. */
  public interface SideEffect {
    SideEffect NONE = new SideEffect() {};

    /** The driver has accepted the command, and its call has returned this result. */
    default void onAccepted(long result) {}

    /** The driver has rejected the command. */
    default void onRejected() {}

    /** The command is in the trace. */
    default void onEmitted(QueueObject queue) {}
  }

  private final String name;
  private final Origin origin;
  private final List<RegionAccess> accesses = new ArrayList<>(4);
  private final Set<CommandTrait> traits = EnumSet.noneOf(CommandTrait.class);
  private SideEffect sideEffect = SideEffect.NONE;

  /** No effects yet, for a command of this name. */
  public MemoryEffects(String name, Origin origin) {
    this.name = name;
    this.origin = origin;
  }

  /** No effects yet, for a command that is named after its call. */
  public MemoryEffects(RecordedCall call) {
    this(call.name(), call.origin());
  }

  public String name() {
    return name;
  }

  public Origin origin() {
    return origin;
  }

  public SideEffect sideEffect() {
    return sideEffect;
  }

  public void setSideEffect(SideEffect effect) {
    sideEffect = effect;
  }

  public boolean has(CommandTrait trait) {
    return traits.contains(trait);
  }

  public void add(CommandTrait trait) {
    traits.add(trait);
  }

  public void add(RegionAccess access) {
    accesses.add(access);
  }

  /** Adds an access that the device makes to an object. */
  public void addAccess(MemoryObject object, StridedRegion region, boolean write, boolean assumed) {
    add(new RegionAccess(object, region, write, assumed, false));
  }

  /** Adds an access through a host pointer, from which the region starts. */
  public void addHostAccess(ResolvedPointer pointer, StridedRegion region, boolean write) {
    add(new RegionAccess(pointer.object(), region.movedBy(pointer.offset()), write, false, true));
  }

  /** A copy for one replay of a recorded command, with every access a guess if {@code assumed}. */
  public MemoryEffects forReplay(Origin replayOrigin, boolean assumed) {
    var copy = new MemoryEffects(name, replayOrigin);
    copy.traits.addAll(traits);
    for (RegionAccess each : accesses) {
      copy.add(
          new RegionAccess(
              each.object(),
              each.region(),
              each.write(),
              each.assumed() || assumed,
              each.viaHostPointer()));
    }
    return copy;
  }

  /** What may be left of an upload once the host's bytes have been copied, as a guess. */
  public MemoryEffects remainder() {
    var rest = new MemoryEffects(name, origin);
    for (RegionAccess access : accesses) {
      if (access.write()) {
        // It is exempt from mappings, since the upload itself is checked against them.
        rest.add(new RegionAccess(access.object(), access.region(), true, true, true));
      }
    }
    return rest;
  }

  /** Whether the host could race with it by a plain load or store. */
  public boolean usesHostMemory() {
    for (RegionAccess access : accesses) {
      if (access.object().isHostMemory()) {
        return true;
      }
    }
    return has(CommandTrait.HOST_POINTER);
  }

  /** Keeps the objects that it accesses alive. */
  public void retainObjects() {
    for (RegionAccess access : accesses) {
      access.object().retainInternal();
    }
  }

  /** Undoes {@link #retainObjects}. */
  public void releaseObjects() {
    for (RegionAccess access : accesses) {
      access.object().releaseInternal();
    }
  }

  /**
   * Adds its accesses, as the trace has them, to those of the launch that is about to be emitted.
   */
  void beforeLaunch(QueueObject queue, List<StridedAccess> reads, List<StridedAccess> writes) {
    for (RegionAccess access : accesses) {
      access.object().beforeUse(queue);
      access
          .object()
          .addAccesses(access.region(), access.assumed(), access.write() ? writes : reads);
    }
  }

  void afterLaunch(QueueObject queue, TraceBuilder trace) {
    for (RegionAccess access : accesses) {
      access.object().afterUse(queue);
    }
    MappedRegion.check(name, origin, accesses, trace);
    sideEffect.onEmitted(queue);
  }
}
