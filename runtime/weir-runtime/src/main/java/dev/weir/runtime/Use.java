package dev.weir.runtime;

import java.util.Objects;

/**
 * A buffer or slice that a callback or a library call touches. See {@link Buffer#reading}.
 *
 * @param writes whether it is written, and perhaps read too
 */
public record Use(Buffer buffer, boolean writes) {
  /** Refuses a null buffer. */
  public Use {
    Objects.requireNonNull(buffer, "buffer");
  }
}
