package dev.weir.runtime.guard;

import org.jspecify.annotations.Nullable;

/**
 * Names an owner, which is a model or a device itself, and says whether it is still open. It
 * changes under the device's lock.
 */
public final class OwnerStatus {
  private final DeviceIdentity device;
  private final @Nullable String model;

  /** The thread that is closing the owner, or has closed it. */
  private volatile @Nullable Thread closer;

  private String closeSite = "";

  /** The status of the model with this id, or with null, of the device itself. */
  public OwnerStatus(DeviceIdentity device, @Nullable String model) {
    this.device = device;
    this.model = model;
  }

  public DeviceIdentity device() {
    return device;
  }

  /** The model's id in the trace, or null for the device itself. */
  public @Nullable String model() {
    return model;
  }

  public boolean isDevice() {
    return model == null;
  }

  /** Whether its close has begun. Any thread may ask, without the lock. */
  public boolean isClosed() {
    return closer != null;
  }

  public boolean isClosedByCurrentThread() {
    return Thread.currentThread().equals(closer);
  }

  /** Marks it closed by the current thread, at a line of the program. */
  public void beginClose(String callSite) {
    closer = Thread.currentThread();
    closeSite = callSite;
  }

  public void requireOpen() {
    if (closer != null) {
      throw new IllegalStateException(
          this + " is closed" + (model == null ? "" : "; it was closed at " + closeSite));
    }
  }

  /** The error for the use of a closed object that belongs to this owner. */
  public IllegalStateException closedError(Object object) {
    return new IllegalStateException(
        object + (closer == null ? " is closed" : " was closed with " + this));
  }

  @Override
  public String toString() {
    return model == null ? device.toString() : "model " + model;
  }
}
