package dev.weir.runtime.tracing;

/** How much of its range's present contents an access needs. */
public enum ReadExtent {
  /** None: it only writes. */
  NONE,
  /** Perhaps only a part, as with a kernel, which chooses the elements that it reads. */
  SOME,
  /** Every byte, as with a copy. */
  ALL
}
