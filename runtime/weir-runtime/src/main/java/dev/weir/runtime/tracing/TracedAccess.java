package dev.weir.runtime.tracing;

import org.jspecify.annotations.Nullable;

/** What the trace says about a read or a write of a buffer. It is read only when tracing is on. */
public interface TracedAccess {
  String bufferId();

  long byteOffset();

  long bytes();

  boolean writes();

  TracedBuffer allocation();

  ReadExtent readExtent();

  default boolean writesWholeBuffer() {
    return writes() && rows() == null && bytes() == allocation().bytes();
  }

  /** The rows that it accesses, if it leaves gaps in its range. */
  default @Nullable RowLayout rows() {
    return null;
  }
}
