package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.handle.CurrentEvent;
import dev.weir.sanitizer.handle.Handle;
import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.RecordedStreams;
import org.jspecify.annotations.Nullable;

/**
 * One allocation, with its shadow state. Once it is freed it keeps only what a finding would quote.
 */
public final class TrackedBuffer extends Handle {
  private final long bytes;
  private final @Nullable String stream;

  /**
   * For a stream-ordered allocation, what an access must happen after for the memory to be valid.
   * Null if there is no such work, or it is complete.
   */
  public @Nullable CausalPast allocationPast;

  /** The streams that its allocator will wait for; null if none was ever recorded. */
  public @Nullable RecordedStreams recordedStreams;

  // The accesses made through it while it is live, by offset: the latest ones, and the rest.
  @Nullable RecentAccesses recent;
  @Nullable AccessHistory history;

  /** Its addresses, while it is live and if the trace gave them. */
  AddressRegion.@Nullable BufferExtent extent;

  /** Its position in the order in which buffers ended, from 1. */
  long endOrdinal;

  /** Creates the buffer that the current event allocates, on a stream or on none. */
  public TrackedBuffer(String id, long bytes, @Nullable String stream, CurrentEvent currentEvent) {
    super(id, currentEvent);
    this.bytes = bytes;
    this.stream = stream;
  }

  /** Its size in bytes. */
  public long bytes() {
    return bytes;
  }

  /**
   * Whether it has the largest possible size, which means that it stands for a whole address space
   * and its offsets are addresses.
   */
  public boolean isAddressSpace() {
    return bytes == Long.MAX_VALUE;
  }

  @Override
  public Call creation() {
    Call call = super.creation();
    return new Call("alloc", call.line(), call.line(), null, stream, call.site());
  }

  @Override
  public Finding.@Nullable Allocation allocation() {
    return isAddressSpace() ? null : new Finding.Allocation(bytes, creation());
  }

  @Override
  protected String typeName() {
    return "buffer";
  }
}
