package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.handle.CurrentEvent;
import dev.weir.sanitizer.handle.Handle;
import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.RecordedStreams;
import org.jspecify.annotations.Nullable;

/** One allocation. Once it is freed it keeps only what a finding would quote. */
public final class TrackedBuffer extends Handle {
  private final long bytes;
  private final @Nullable String stream;

  /** What an access must follow for the memory to be valid; null once nothing need be. */
  public @Nullable CausalPast ready;

  /** The streams that its allocator will wait for; null if there never was one. */
  public @Nullable RecordedStreams recorded;

  // The accesses made through it, by offset, while it lives: the latest, and the rest.
  @Nullable RecentAccesses recent;
  @Nullable AccessHistory history;

  AddressRegion.@Nullable Extent extent;

  /** How many buffers had ended when this one did. */
  long endOrdinal;

  /** A buffer allocated by the current event, on a stream or on none. */
  public TrackedBuffer(String id, long bytes, @Nullable String stream, CurrentEvent cursor) {
    super(id, cursor);
    this.bytes = bytes;
    this.stream = stream;
  }

  /** Its size. */
  public long bytes() {
    return bytes;
  }

  /** Whether it has the largest size, and so stands for all memory, with addresses as offsets. */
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
  protected String sort() {
    return "buffer";
  }
}
