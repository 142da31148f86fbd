package dev.weir.runtime.tracing;

import dev.weir.trace.Space;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** What the trace says about a buffer. It is read only when tracing is on. */
public interface TracedBuffer {
  String id();

  long bytes();

  OptionalLong address();

  Space space();

  /** The id of the model that owns the buffer, or null if the device does. */
  @Nullable String model();

  InitializationState initialization();

  void setInitialization(InitializationState state);

  /** Whether the sanitizer is looking for reads of its unwritten bytes. */
  default boolean isChecked() {
    return initialization() == InitializationState.CHECKED;
  }
}
