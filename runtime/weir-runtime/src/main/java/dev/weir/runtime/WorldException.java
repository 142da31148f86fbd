package dev.weir.runtime;

import org.jspecify.annotations.Nullable;

/** Thrown when a barrier or an all-gather fails. The message names the ranks at fault. */
public final class WorldException extends RuntimeException {
  private static final long serialVersionUID = 1;

  WorldException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
