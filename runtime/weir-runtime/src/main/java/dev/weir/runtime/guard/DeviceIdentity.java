package dev.weir.runtime.guard;

import dev.weir.trace.Tracer;

/**
 * Identifies one opening of a device, so that its objects cannot be used on another. Two instances
 * are never the same device, even if they have the same name.
 */
public final class DeviceIdentity {
  private final String driver;
  private final String name;
  private final Tracer tracer;

  public DeviceIdentity(String driver, int index, Tracer tracer) {
    this.driver = driver;
    this.tracer = tracer;
    name = driver + ":" + index;
  }

  /** The driver and the index, as in {@code cpu:0}. */
  public String name() {
    return name;
  }

  /** Rejects an object that belongs to another device. */
  public void requireSame(DeviceIdentity other, Object object) {
    if (other != this) {
      String owner = other.name.equals(name) ? "another opening of device " : "device ";
      throw new IllegalArgumentException(
          object + " belongs to " + owner + other.name + ", and cannot be used on " + name);
    }
  }

  public boolean hasDriverOf(DeviceIdentity other) {
    return other.driver.equals(driver);
  }

  /** Whether one trace has both devices, so that it can show waits and copies between them. */
  public boolean hasTracerOf(DeviceIdentity other) {
    return other.tracer == tracer;
  }

  @Override
  public String toString() {
    return "device " + name;
  }
}
