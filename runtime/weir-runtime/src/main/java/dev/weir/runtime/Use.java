package dev.weir.runtime;

import java.util.Objects;

/**
 * Declares that a callback or a library call accesses a buffer or a slice. See {@link
 * Buffer#reading}.
 *
 * @param writes whether it is written, and perhaps also read
 */
public record Use(Buffer buffer, boolean writes) {
  /** Rejects a null buffer. */
  public Use {
    Objects.requireNonNull(buffer, "buffer");
  }
}
