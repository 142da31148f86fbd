package dev.weir.trace;

/** The address space that an address belongs to. */
public enum Space {
  /** The memory of one device. */
  DEVICE,
  /** The host's memory, which all devices share. */
  HOST;

  /** The name in a trace. */
  @Override
  public String toString() {
    return WireNames.of(this);
  }
}
