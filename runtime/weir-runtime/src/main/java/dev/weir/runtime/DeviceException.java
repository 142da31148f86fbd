package dev.weir.runtime;

import org.jspecify.annotations.Nullable;

/** Thrown when a device refuses a call, or when a command has failed on it. */
public final class DeviceException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The message names the object, the numbers and the remedy. */
  public DeviceException(String message) {
    super(message);
  }

  /** An exception with its cause. */
  public DeviceException(@Nullable String message, Throwable cause) {
    super(message, cause);
  }
}
