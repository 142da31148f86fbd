package dev.weir.runtime;

import org.jspecify.annotations.Nullable;

/** A device refused a call, or a command failed on it. */
public final class DeviceException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The message names the object, the numbers and the remedy. */
  public DeviceException(String message) {
    super(message);
  }

  /** The same, with what led to it. */
  public DeviceException(@Nullable String message, Throwable cause) {
    super(message, cause);
  }
}
