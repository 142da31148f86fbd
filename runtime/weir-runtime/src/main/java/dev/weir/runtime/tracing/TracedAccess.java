package dev.weir.runtime.tracing;

/** What the trace says about a read or a write of a buffer. It is read only when tracing is on. */
public interface TracedAccess {
  String bufferId();

  long byteOffset();

  long bytes();

  boolean writes();

  TracedBuffer allocation();

  ReadExtent readExtent();
}
