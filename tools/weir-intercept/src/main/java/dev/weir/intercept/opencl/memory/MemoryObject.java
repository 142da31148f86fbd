package dev.weir.intercept.opencl.memory;

import dev.weir.intercept.opencl.queue.QueueObject;
import dev.weir.intercept.translate.RefCounted;
import dev.weir.intercept.translate.StridedRegion;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.Origin;
import dev.weir.trace.Space;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * A buffer, an image, a pipe, an SVM allocation, or all other host memory. Each is a buffer in the
 * trace, but the accesses to one that was created from another go to their common root.
 */
public final class MemoryObject extends RefCounted {
  private static final long WRITE_ONLY = 1 << 1;
  private static final long READ_ONLY = 1 << 2;
  private static final long FINE_GRAINED = 1 << 10;
  private static final long ATOMICS = 1 << 11;

  private final TraceBuilder trace;
  private final String id;
  private final MemoryObjectType type;
  private final long bytes;
  private final long flags;
  private final QueueUses uses;

  /** Used only in a root, which holds those of all that is created from it. */
  private final List<MappedRegion> mappings = new ArrayList<>(0);

  private @Nullable ImageLayout imageLayout;

  /** If so, an access to a part is traced as a guess at the whole. */
  private boolean layoutUnknown;

  /** Only host memory has these, once some of it has been freed. */
  private @Nullable ReusedAddresses reused;

  private @Nullable ResolvedPointer hostBacking;
  private @Nullable MemoryObject parent;
  private long offsetInParent;
  private boolean freed;

  /** Emits its allocation. */
  public MemoryObject(
      TraceBuilder trace, String id, MemoryObjectType type, long bytes, long flags, Origin origin) {
    this.trace = trace;
    this.id = id;
    this.type = type;
    this.bytes = bytes;
    this.flags = flags;
    uses = new QueueUses(trace, id);
    Space space = type == MemoryObjectType.HOST ? Space.HOST : Space.DEVICE;
    trace.emit(new TraceEvent.Alloc(id, bytes, null, OptionalLong.empty(), space, 0, null, origin));
  }

  public String id() {
    return id;
  }

  public long bytes() {
    return bytes;
  }

  /** Null unless it is an image. */
  public @Nullable ImageLayout imageLayout() {
    return imageLayout;
  }

  public QueueUses uses() {
    return uses;
  }

  MemoryObjectType type() {
    return type;
  }

  /**
   * Makes it an image.
   *
   * @param unknown whether it has bytes that the layout does not describe, such as mipmaps
   */
  public void setImageLayout(ImageLayout layout, boolean unknown) {
    imageLayout = layout;
    layoutUnknown = unknown;
  }

  /** Makes it a view of another object, which it keeps alive. */
  public void setParent(MemoryObject whole, long offset) {
    parent = whole;
    offsetInParent = offset;
    whole.retainInternal();
  }

  /** Sets the memory of {@code CL_MEM_USE_HOST_PTR}, which every access to it accesses too. */
  public void setHostBacking(ResolvedPointer memory) {
    hostBacking = memory;
  }

  /** The mappings within its root whose map is in the trace, and whose unmap is not. */
  public List<MappedRegion> activeMappings() {
    return root().mappings;
  }

  /** All of it, from its own start. */
  public StridedRegion all() {
    return imageLayout == null || layoutUnknown ? StridedRegion.range(0, bytes) : imageLayout.all();
  }

  /** The same bytes, from its root's start. */
  StridedRegion inRoot(StridedRegion region) {
    return parent == null ? region : parent.inRoot(region.movedBy(offsetInParent));
  }

  public boolean isReadOnly() {
    return (flags & READ_ONLY) != 0 || (parent != null && parent.isReadOnly());
  }

  public boolean isWriteOnly() {
    return (flags & WRITE_ONLY) != 0 || (parent != null && parent.isWriteOnly());
  }

  /** Whether the host needs no mapping to use it. */
  public boolean isFineGrained() {
    return type == MemoryObjectType.SVM && (flags & FINE_GRAINED) != 0;
  }

  /** Whether the host can read and write its bytes at any time, with no call. */
  public boolean isHostMemory() {
    return type == MemoryObjectType.HOST || isFineGrained() || root().hostBacking != null;
  }

  /** Keeps later accesses to these bytes of host memory apart from the earlier ones. */
  void reuse(long start, long length) {
    if (reused == null) {
      reused = new ReusedAddresses(trace, id);
    }
    reused.add(start, start + length);
  }

  /** Whether kernels may order their use of it among themselves. */
  public boolean hasAtomics() {
    return type == MemoryObjectType.SVM && (flags & ATOMICS) != 0;
  }

  public boolean isFreed() {
    return freed;
  }

  /** Adds the trace's accesses for a region of it. */
  public void addAccesses(StridedRegion region, boolean assumed, List<StridedAccess> accesses) {
    if (freed) {
      region.addAccess(id, assumed, accesses);
      return;
    }
    if (type == MemoryObjectType.PIPE) {
      return;
    }
    if (reused != null) {
      reused.addAccesses(region, assumed, accesses);
      return;
    }
    StridedRegion traced = layoutUnknown ? all() : region;
    boolean guess = assumed || layoutUnknown;
    if (parent != null) {
      parent.addAccesses(traced.movedBy(offsetInParent), guess, accesses);
      return;
    }
    traced.addAccess(id, guess, accesses);
    if (hostBacking != null) {
      hostBacking.object().addAccesses(traced.movedBy(hostBacking.offset()), guess, accesses);
    }
  }

  /** Call before a command that uses it is emitted. */
  public void beforeUse(QueueObject queue) {
    if (isClMem() && !freed && uses.add(queue) && parent != null) {
      parent.beforeUse(queue);
    }
  }

  /** Call after a command that uses it is emitted. */
  public void afterUse(QueueObject queue) {
    uses.markLastUse(queue);
    if (parent != null) {
      parent.afterUse(queue);
    }
  }

  /**
   * Emits its free.
   *
   * @param queue the queue in whose order it is freed, or null to free it at once
   * @param deferred whether the driver keeps the memory until the commands that use it are complete
   */
  public void free(@Nullable QueueObject queue, boolean deferred, Origin origin) {
    freed = true;
    mappings.clear();
    if (reused != null) {
      reused.freeAll();
    }
    trace.emit(new TraceEvent.Free(id, queue == null ? null : queue.id(), deferred, false, origin));
  }

  @Override
  protected void onDestroy(Origin origin) {
    if (!isClMem()) {
      return;
    }
    uses.releaseQueues();
    activeMappings().removeIf(mapping -> mapping.object() == this);
    free(null, true, origin);
    if (parent != null) {
      parent.releaseInternal();
    }
  }

  @Override
  protected void onExtraRelease(Origin origin) {
    free(null, true, origin);
  }

  /** Only a {@code cl_mem} has a reference count, and can have a destructor callback. */
  private boolean isClMem() {
    return type != MemoryObjectType.SVM && type != MemoryObjectType.HOST;
  }

  private MemoryObject root() {
    return parent == null ? this : parent.root();
  }
}
