package dev.weir.runtime.memory;

import dev.weir.runtime.guard.DeviceIdentity;
import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.guard.ReachabilityWatch;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.tracing.InitializationState;
import dev.weir.runtime.tracing.NameCounter;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.runtime.tracing.TracedBuffer;
import dev.weir.trace.Space;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * The identity and lifetime of the memory behind a buffer and its slices. Its {@link BackingStore}
 * knows where the memory is, and when it can be reused. Guarded by the device's lock.
 */
public final class BufferAllocation implements TracedBuffer {
  /** A graph that is being captured, as seen by the buffers that are allocated in it. */
  public interface PendingGraph {
    /** The graph's id. */
    String graph();

    /** Captures the close of one of its buffers. */
    void addClose(BufferAllocation allocation);
  }

  final BackingStore store;
  final @Nullable HostAccessTracker hostAccesses;

  // Links in the list of OwnedMemory.
  @Nullable BufferAllocation older;
  @Nullable BufferAllocation newer;

  private final OwnedMemory owned;
  private final DeviceIdentity device;
  private final long bytes;
  private final NameCounter counter;
  private final long serial;
  private final @Nullable String callSite;

  private @Nullable String id;
  private @Nullable PendingGraph pendingGraph;

  /**
   * Taking the native handle changes it without the lock. A stale value costs only a needless trace
   * event, and a volatile field would slow every allocation.
   */
  private InitializationState initialization = InitializationState.UNCHECKED;

  /** Also read without the lock, but only to report a misuse, for which a stale value will do. */
  private boolean closed;

  private @Nullable String closeSite;

  /** The close of its model or device closed it, and the program did not. */
  private boolean closedWithOwner;

  @SuppressWarnings("UnusedVariable") // A watch fires only while it is reachable.
  private @Nullable ReachabilityWatch watch;

  BufferAllocation(
      OwnedMemory owned,
      NameCounter counter,
      long bytes,
      BackingStore store,
      @Nullable HostAccessTracker hostAccesses,
      @Nullable String tracedSite) {
    this.owned = owned;
    this.counter = counter;
    this.bytes = bytes;
    this.store = store;
    this.hostAccesses = hostAccesses;
    device = owned.owner.device();
    serial = counter.next();
    callSite = counter.sampleCallSite(serial, tracedSite);
  }

  /** It is formatted on first use, since that costs as much as the rest of an allocation. */
  @Override
  public String id() {
    String formatted = id;
    if (formatted == null) {
      formatted = counter.id(serial);
      id = formatted;
    }
    return formatted;
  }

  @Override
  public long bytes() {
    return bytes;
  }

  @Override
  public OptionalLong address() {
    return store.address();
  }

  @Override
  public Space space() {
    return store.space();
  }

  @Override
  public @Nullable String model() {
    return owner().model();
  }

  @Override
  public InitializationState initialization() {
    return initialization;
  }

  @Override
  public void setInitialization(InitializationState state) {
    initialization = state;
  }

  public OwnerStatus owner() {
    return owned.owner;
  }

  public DeviceIdentity device() {
    return device;
  }

  /** Whether it has a block of a pool to itself. */
  public boolean isPooled() {
    return store instanceof PooledStore;
  }

  public boolean isWrapped() {
    return store instanceof WrappedStore;
  }

  public boolean isValue() {
    return store instanceof ArenaStore inArena && inArena.isValue();
  }

  /** The host's accesses. Only a host buffer has them. */
  public HostAccessTracker hostAccesses() {
    return Objects.requireNonNull(hostAccesses);
  }

  /** The driver's handle. Any thread may ask, without the lock. */
  public MemorySegment nativeHandle() {
    return store.nativeHandle(bytes);
  }

  /** Adds a stream to those that {@link #free} waits for, or removes it. */
  public void recordStream(StreamState stream, boolean recorded, TraceEmitter trace) {
    if (store instanceof PooledStore pooled) {
      pooled.recordStream(stream.timeline(), recorded);
    }
    trace.recordStream(this, stream.id(), recorded);
  }

  /**
   * The capture that allocated it, until that ends. The trace does not know the buffer till then.
   */
  public @Nullable PendingGraph pendingGraph() {
    return pendingGraph;
  }

  public void setPendingGraph(@Nullable PendingGraph graph) {
    pendingGraph = graph;
  }

  /** Rejects a use outside the capture that allocated it. A null capture stands for real work. */
  public void requireUsableIn(@Nullable PendingGraph capture) {
    if (pendingGraph != null && !pendingGraph.equals(capture)) {
      throw new IllegalStateException(
          "buffer %s belongs to graph %s, and can be used outside it only when its capture has ended"
              .formatted(id(), pendingGraph.graph()));
    }
  }

  /** Keeps a watch reachable until this is closed. */
  public void keep(ReachabilityWatch newWatch) {
    watch = newWatch;
  }

  public boolean isClosed() {
    return closed;
  }

  /**
   * Whether a use of it is a fault of the program's, which is traced before it is refused so that
   * it becomes a finding. A correct server may lose a race with the close of a model, so a buffer
   * that was closed with its owner is only refused.
   */
  public boolean isUseAFault() {
    return closed && !closedWithOwner;
  }

  /** Closes it, and frees its memory in a stream's order. */
  public void free(StreamState stream, TraceEmitter trace) {
    stream.prepareFree();
    trace.free(this, stream.id());
    markClosed(trace);
    if (store instanceof PooledStore pooled) {
      pooled.free(stream.timeline());
    }
    store.closeNativeHandle();
  }

  /** Closes it, and frees its memory after all its users. Closing again does nothing. */
  public void close(TraceEmitter trace) {
    if (closed) {
      return;
    }
    if (pendingGraph == null) {
      trace.free(this, null);
    } else {
      pendingGraph.addClose(this);
    }
    markClosed(trace);
    if (hostAccesses == null) {
      store.release();
    } else {
      hostAccesses.releaseWhenIdle();
    }
    store.closeNativeHandle();
  }

  /** Like {@link #close}, because the owner or the graph that holds it is being closed. */
  public void closeWithHolder(TraceEmitter trace) {
    if (!closed) {
      closedWithOwner = owner().isClosed();
      close(trace);
    }
  }

  /** Rejects further use, and leaves the memory as it is. */
  public void markClosed(TraceEmitter trace) {
    closed = true;
    closeSite = trace.callSite();
    watch = null;
    owned.remove(this);
  }

  /** Says where it was created, as in {@code made at Main.java:12}. */
  public String describeCreation() {
    return counter.describeCreation(callSite);
  }

  /** Says that it was closed, and where if that is known. */
  public String describeClose() {
    if (closedWithOwner) {
      return "closed with " + owner();
    }
    return closeSite == null ? "closed" : "closed at " + closeSite;
  }

  public IllegalStateException closedError() {
    return new IllegalStateException("buffer " + id() + " is used after it was " + describeClose());
  }

  /** The name that the program chose, which need not be unique. */
  String name() {
    return counter.name();
  }
}
