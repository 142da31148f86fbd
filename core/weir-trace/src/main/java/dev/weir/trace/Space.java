package dev.weir.trace;

/** Whose memory an address is in. */
public enum Space {
  /** One device's own. */
  DEVICE,
  /** The host's, which all devices share. */
  HOST;

  /** The name in a trace. */
  @Override
  public String toString() {
    return WireNames.of(this);
  }
}
