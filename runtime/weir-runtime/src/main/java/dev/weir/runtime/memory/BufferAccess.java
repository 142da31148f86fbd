package dev.weir.runtime.memory;

import dev.weir.runtime.tracing.ReadExtent;
import dev.weir.runtime.tracing.TracedAccess;

/**
 * An access of a command or of the host to a range of a buffer.
 *
 * @param writes whether the range is written, and perhaps also read
 */
public record BufferAccess(BufferRange range, boolean writes, ReadExtent readExtent)
    implements TracedAccess {
  /** An access by the program's own code, which may use only a part of the range. */
  public BufferAccess(BufferRange range, boolean writes) {
    this(range, writes, writes ? ReadExtent.NONE : ReadExtent.SOME);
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
