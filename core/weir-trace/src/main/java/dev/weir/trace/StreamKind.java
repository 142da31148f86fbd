package dev.weir.trace;

/** How a stream's commands are ordered with each other and with the device's other streams. */
public enum StreamKind {
  /** In order, and ordered with other streams only by waits. */
  INDEPENDENT,
  /**
   * In order, and after everything enqueued on the device's blocking streams, like CUDA's legacy
   * default stream.
   */
  DEFAULT,
  /** In order, and after everything enqueued on the device's default stream. */
  BLOCKING,
  /** Ordered only by waits, like an out-of-order OpenCL queue. */
  UNORDERED;

  /** The name in a trace. */
  @Override
  public String toString() {
    return WireNames.of(this);
  }
}
