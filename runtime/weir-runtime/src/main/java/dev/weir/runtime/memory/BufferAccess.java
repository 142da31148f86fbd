package dev.weir.runtime.memory;

import dev.weir.runtime.tracing.ReadExtent;
import dev.weir.runtime.tracing.RowLayout;
import dev.weir.runtime.tracing.TracedAccess;
import org.jspecify.annotations.Nullable;

/**
 * An access of a command or of the host to a range of a buffer.
 *
 * @param writes whether the range is written, and perhaps also read
 * @param rows the rows that are accessed, if they leave gaps in the range
 */
public record BufferAccess(
    BufferRange range, boolean writes, ReadExtent readExtent, @Nullable RowLayout rows)
    implements TracedAccess {
  /** An access with no gaps. */
  public BufferAccess(BufferRange range, boolean writes, ReadExtent readExtent) {
    this(range, writes, readExtent, null);
  }

  /** An access by the program's own code, which may use only a part of the range. */
  public BufferAccess(BufferRange range, boolean writes) {
    this(range, writes, writes ? ReadExtent.NONE : ReadExtent.SOME);
  }

  /** The same access, to only these rows of its range. */
  public BufferAccess inRows(RowLayout layout) {
    return layout.pitch() == layout.rowBytes()
        ? this
        : new BufferAccess(range, writes, readExtent, layout);
  }

  @Override
  public BufferAllocation allocation() {
    return range.allocation();
  }

  @Override
  public String bufferId() {
    return range.region().name();
  }

  @Override
  public long byteOffset() {
    return range.byteOffset();
  }

  @Override
  public long bytes() {
    return range.bytes();
  }
}
